package io.github.clickhouselock.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A test's own target tables. Their names start with the fixture's table, and {@code {t}} in SQL stands for that prefix. */
public record Warehouse(Fixture db) {
    /** Events in monthly partitions, as {@link #events(int, int)} makes them. */
    public static final String EVENTS =
            "CREATE TABLE {t}events (n UInt32, day Date, kind String) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY n";

    /** A view with a table, and one without that is chained to it through a {@code Null} table. */
    public static final List<String> VIEWS = List.of(
            "CREATE TABLE {t}copy (n UInt32) ENGINE = MergeTree PARTITION BY n % 2 ORDER BY n",
            "CREATE MATERIALIZED VIEW {t}to_copy TO {t}copy AS SELECT n FROM {t}events",
            "CREATE TABLE {t}pipe (n UInt32) ENGINE = Null",
            "CREATE MATERIALIZED VIEW {t}to_pipe TO {t}pipe AS SELECT n FROM {t}copy",
            "CREATE MATERIALIZED VIEW {t}total ENGINE = SummingMergeTree ORDER BY k AS SELECT 1 AS k, count() AS c FROM {t}pipe");

    public String name(String table) {
        return "w" + db.table + "_" + table;
    }

    public String sql(String statement) {
        return db.server.query(statement.replace("{t}", db.database + "." + name("")));
    }

    /** A query's result as the server sends it. */
    public byte[] export(String query) throws IOException, InterruptedException {
        return send("", query).body();
    }

    /** For a statement with names that the server looks for in the session's database. */
    public void sqlInDatabase(String statement) throws IOException, InterruptedException {
        HttpResponse<byte[]> reply = send("/?database=" + db.database, statement);
        assertThat(reply.statusCode()).as(new String(reply.body(), UTF_8)).isEqualTo(200);
    }

    /** Sends a loader's joined statements again, and returns the reply. A SETTINGS clause would reach only the last of them. */
    public String resend(String joined) throws IOException, InterruptedException {
        return new String(send("/?max_threads=1", joined).body(), UTF_8);
    }

    private HttpResponse<byte[]> send(String path, String query) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create(db.server.url() + path))
                .header("X-ClickHouse-User", db.server instanceof DocumentedUser ? "default" : db.server.username())
                .header("X-ClickHouse-Key", db.server.password())
                .version(HttpClient.Version.HTTP_1_1)
                .POST(HttpRequest.BodyPublishers.ofString(query.replace("{t}", db.database + "." + name(""))))
                .build();
        return HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofByteArray());
    }

    public Warehouse with(String... statements) {
        Stream.of(statements).forEach(this::sql);
        return this;
    }

    public Warehouse withViews() {
        VIEWS.forEach(this::sql);
        return this;
    }

    public long count(String table) {
        return Long.parseLong(sql("SELECT count() FROM {t}" + table));
    }

    /** The numbers in a table, in order and with any repeats. */
    public List<Integer> numbers(String table) {
        return sql("SELECT n FROM {t}" + table + " ORDER BY n")
                .lines()
                .map(Integer::valueOf)
                .toList();
    }

    public List<String> leftovers() {
        return db.server
                .query("SELECT name FROM system.tables WHERE database = '" + db.database + "' AND startsWith(name, '"
                        + db.table + "_load_')")
                .lines()
                .toList();
    }

    /** CSV with a header, for the numbers {@code from} up to but without {@code to}, which alternate between two months. */
    public static String events(int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(n -> n + ",2025-0" + (1 + n % 2) + "-15,click\n")
                .collect(Collectors.joining("", "n,day,kind\n", ""));
    }

    public static List<Integer> range(int from, int to) {
        return IntStream.range(from, to).boxed().toList();
    }
}
