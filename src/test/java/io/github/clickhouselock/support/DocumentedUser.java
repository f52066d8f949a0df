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
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A server as one of its users has it, who has exactly the grants that the manual lists for loads. The test's own statements
 * run with every grant.
 */
public final class DocumentedUser implements ClickHouseServer {
    private static final int DATABASES = 400;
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

    private static final AtomicInteger USED = new AtomicInteger();
    private static LocalClickHouse server;

    private final String fixedDatabase;

    private DocumentedUser(String fixedDatabase) {
        this.fixedDatabase = fixedDatabase;
    }

    /** A server that {@code CLICKHOUSE_URL} names has its own user. */
    public static Fixture fixture() {
        return System.getenv("CLICKHOUSE_URL") == null
                ? new Fixture(Protocol.QUEUE, new DocumentedUser(null), "camel_lock")
                : new Fixture(Protocol.QUEUE);
    }

    /** In the database {@code etl}, where the users of {@link #PROFILES} and {@code appender} have their grants. */
    public static Fixture inEtl() {
        server().query("DROP DATABASE IF EXISTS etl SYNC");
        return new Fixture(Protocol.QUEUE, new DocumentedUser("etl"), "camel_lock");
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
        StringBuilder users = new StringBuilder(user(
                "appender",
                "default",
                printed.stream()
                        .filter(line -> !line.contains("replace modes"))
                        .map(line -> line.replace("etl.events", "etl.wcamel_lock_events"))));
        StringBuilder profiles = new StringBuilder();
        PROFILES.forEach((name, settings) -> {
            profiles.append("<%1$s>%2$s</%1$s>".formatted(name, settings));
            users.append(user(
                    name,
                    name,
                    IntStream.rangeClosed(0, name.equals("loader") ? DATABASES : 0)
                            .boxed()
                            .flatMap(n -> forTargets.stream()
                                    .map(line -> line.replace("etl.", n == 0 ? "etl." : "etl" + n + ".")))
                            .distinct()));
        });
        LocalClickHouse started = LocalClickHouse.start();
        Path home = Path.of(started.query("SELECT path FROM system.disks WHERE name = 'default'"))
                .getParent();
        Files.writeString(
                Files.createDirectories(home.resolve("users.d")).resolve("documented.xml"),
                "<clickhouse><profiles>" + profiles + "</profiles><users>" + users + "</users></clickhouse>");
        started.restart();
        return started;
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
        return "loader";
    }

    @Override
    public String password() {
        return "";
    }

    @Override
    public String createDatabase() {
        String name = fixedDatabase != null ? fixedDatabase : "etl" + USED.incrementAndGet();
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
