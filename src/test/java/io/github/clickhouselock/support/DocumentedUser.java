package io.github.clickhouselock.support;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.testkit.ClickHouseServer;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A server as one of its users has it, who has exactly the grants that the manual lists for loads. The test's own statements
 * run with every grant.
 */
public final class DocumentedUser implements ClickHouseServer {
    /** Each test has users of its own, because the server takes longer over every statement of one with many grants. */
    private static final int TESTS = 500;
    /** The first numbers also have the other users. */
    private static final int WITH_OTHER_USERS = 20;

    private static final String TARGETS = "wcamel_lock_*";
    /** Users with the same grants, and these settings in their profile. */
    public static final Map<String, String> PROFILES = Map.of(
            "loader", "",
            "indexed", "<force_primary_key>1</force_primary_key><force_index_by_date>1</force_index_by_date>",
            "final",
                    "<final>1</final><prefer_column_name_to_alias>1</prefer_column_name_to_alias><data_type_default_nullable>1</data_type_default_nullable>",
            "old_analyzer", "<enable_analyzer>0</enable_analyzer>",
            "referential", "<check_referential_table_dependencies>1</check_referential_table_dependencies>",
            "filtered",
                    "<additional_table_filters>{'system.parts':'0','system.tables':'0'}</additional_table_filters>");

    private static final AtomicInteger NEXT_PLAIN = new AtomicInteger(WITH_OTHER_USERS);
    private static final AtomicInteger NEXT_WITH_OTHERS = new AtomicInteger();
    private static LocalClickHouse server;

    private final int number;
    private int databases;

    private DocumentedUser(AtomicInteger numbers) {
        number = numbers.getAndIncrement();
    }

    /** This test's user with one of the {@link #PROFILES}, or its {@code appender}. */
    public String named(String kind) {
        return kind + number;
    }

    /** A server that {@code CLICKHOUSE_URL} names has its own user. */
    public static Fixture fixture() {
        return System.getenv("CLICKHOUSE_URL") == null
                ? new Fixture(Protocol.QUEUE, new DocumentedUser(NEXT_PLAIN), "camel_lock")
                : new Fixture(Protocol.QUEUE);
    }

    /** In a database where the users of {@link #PROFILES} and {@code appender} have their grants too. */
    public static Fixture withOtherUsers() {
        return new Fixture(Protocol.QUEUE, new DocumentedUser(NEXT_WITH_OTHERS), "camel_lock");
    }

    private static synchronized LocalClickHouse server() {
        if (server == null) {
            try {
                server = start();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return server;
    }

    private static LocalClickHouse start() throws IOException {
        String page = Files.readString(Path.of("docs", "deployment.md"));
        List<String> printed = page.substring(page.indexOf("## Loads"))
                .lines()
                .dropWhile(line -> !line.startsWith("GRANT"))
                .takeWhile(line -> line.startsWith("GRANT"))
                .flatMap(line -> line.contains("the engine of each")
                        ? Stream.of(line, line.replace("SummingMergeTree", "`Null`"))
                        : Stream.of(line))
                .toList();
        List<String> forTargets = printed.stream()
                .map(line -> line.replaceAll("etl\\.events\\w*", "etl." + TARGETS))
                .toList();
        List<String> forAppending = printed.stream()
                .filter(line -> !line.contains("replace modes"))
                .map(line -> line.replace("etl.events", "etl.wcamel_lock_events"))
                .toList();
        StringBuilder profiles = new StringBuilder();
        PROFILES.forEach((name, settings) -> profiles.append("<%1$s>%2$s</%1$s>".formatted(name, settings)));
        StringBuilder users = new StringBuilder();
        for (int n = 0; n < TESTS; n++) {
            for (String name : n < WITH_OTHER_USERS ? PROFILES.keySet() : Set.of("loader")) {
                users.append(user(name + n, name, inDatabasesOf(n, forTargets)));
            }
            users.append(n < WITH_OTHER_USERS ? user("appender" + n, "default", inDatabasesOf(n, forAppending)) : "");
        }
        LocalClickHouse started = LocalClickHouse.start();
        ServerUsers.install(started, profiles, users);
        return started;
    }

    private static Stream<String> inDatabasesOf(int number, List<String> grants) {
        return Stream.of(1, 2)
                .flatMap(n -> grants.stream().map(line -> line.replace("etl.", "etl" + number + "_" + n + ".")))
                .distinct();
    }

    private static String user(String name, String profile, Stream<String> grants) {
        return "<%1$s><password/><profile>%2$s</profile><networks><ip>127.0.0.1</ip></networks><grants>%3$s</grants></%1$s>"
                .formatted(
                        name,
                        profile,
                        grants.map(line -> "<query>" + line.substring(0, line.indexOf(" TO ")) + "</query>")
                                .collect(Collectors.joining()));
    }

    @Override
    public String url() {
        return server().url();
    }

    @Override
    public String username() {
        return named("loader");
    }

    @Override
    public String password() {
        return "";
    }

    @Override
    public String createDatabase() {
        String name = "etl" + number + "_" + ++databases;
        query("CREATE DATABASE " + name);
        return name;
    }

    @Override
    public String serverUrl(String database) {
        return url().replace("://", "://" + username() + "@") + "/" + database;
    }

    @Override
    public String query(String sql) {
        return server().query(sql);
    }

    @Override
    public void close() {
        // The server ends with this JVM.
    }
}
