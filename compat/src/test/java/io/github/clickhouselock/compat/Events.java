package io.github.clickhouselock.compat;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A database of its own with the table {@code events}, whose rows are distinct numbers in four partitions. */
record Events(ClickHouseServer server, String database) {
    /** The statements of a publish, as a {@link Link} finds them. */
    static final String COMMIT = "RENAME TABLE";

    static final String FIRST_MOVE = "(MOVE|REPLACE) PARTITION";
    static final String VIEWS_MOVE = "MOVE PARTITION.*TO TABLE \\S*totals";
    static final String LEDGER = "INSERT INTO \\S*_loads.*'loaded'";

    static Events create(ClickHouseServer server) {
        Events events = new Events(server, server.createDatabase());
        events.sql(
                "CREATE TABLE {db}.events (n UInt32, day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY n");
        return events;
    }

    Events withView() {
        sql("CREATE TABLE {db}.totals (day Date, rows UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY day");
        sql("CREATE MATERIALIZED VIEW {db}.to_totals TO {db}.totals"
                + " AS SELECT day, count() AS rows, sum(n) AS total FROM {db}.events GROUP BY day");
        return this;
    }

    String serverUrl() {
        return server.serverUrl(database);
    }

    String sql(String statement) {
        return server.query(statement.replace("{db}", database));
    }

    static Path write(Path file, int from, int to) throws IOException {
        return Files.writeString(
                file,
                IntStream.range(from, to)
                        .mapToObj(n -> n + ",2025-0" + (1 + n % 4) + "-15\n")
                        .collect(Collectors.joining("", "n,day\n", "")));
    }

    /** Each of these numbers once, and no other. */
    void assertRows(long from, long to) {
        assertThat(sql("SELECT count(), uniqExact(n), countIf(n >= " + from + " AND n < " + to + ") FROM {db}.events")
                        .split("\t", -1))
                .as("rows, distinct rows and expected rows")
                .containsOnly(Long.toString(to - from));
    }

    /** The numbers below {@code rows}. */
    void assertView(long rows) {
        assertThat(sql("SELECT sum(rows), sum(total) FROM {db}.totals")).isEqualTo(rows + "\t" + rows * (rows - 1) / 2);
    }

    /** The tables of unfinished loads. */
    String workspaces() {
        return sql("SELECT name FROM system.tables WHERE database = '{db}' AND startsWith(name, 'camel_lock_load_')");
    }
}
