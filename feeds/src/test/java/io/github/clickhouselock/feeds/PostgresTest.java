package io.github.clickhouselock.feeds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** It needs PostgreSQL's {@code initdb} and {@code postgres} on the PATH. */
class PostgresTest {
    /** Most are of one hour, which as a list would not fit into a node's heap. */
    private static final int ROWS = 150_000;

    private static String startServer(Site site) throws Exception {
        // PostgreSQL refuses to run as root, and nobody else may enter the project's folder.
        Path data = Files.createTempDirectory("postgres-");
        site.closing(() -> site.run(List.of("rm", "-rf", data.toString())));
        String asOwner = "";
        if (System.getProperty("user.name").equals("root")) {
            site.run(List.of("chown", "nobody", data.toString()));
            asOwner = "setpriv --reuid nobody --regid nogroup --clear-groups ";
        }
        int port = Site.freePort();
        String inData = "cd \"$0\" && exec " + asOwner;
        site.run(List.of(
                "sh", "-c", inData + "initdb -D db -U test -A trust -E UTF8 --locale C --no-sync", data.toString()));
        Process server = site.start(
                Map.of(),
                List.of("sh", "-c", inData + "postgres -D db -k '' -h 127.0.0.1 -F -p " + port, data.toString()));
        site.closing(() -> {
            site.run(List.of("sh", "-c", "kill -QUIT " + server.pid()));
            server.waitFor();
        });
        return "jdbc:postgresql://127.0.0.1:" + port + "/postgres?user=test&defaultRowFetchSize=10000";
    }

    @Test
    void theManualsCopyEndsExactThroughAKill() throws Exception {
        try (Site site = new Site()) {
            Events target = new Events(site, false);
            target.sql(
                    "CREATE TABLE {d}.orders (id UInt64, created_at DateTime64(6, 'UTC'), amount Decimal(30, 10), note Nullable(String), tags Array(Int32))"
                            + " ENGINE = MergeTree ORDER BY id");
            String url = startServer(site);
            site.heapMegabytes = 64;
            JdbcTemplate source = new JdbcTemplate(new DriverManagerDataSource(url));
            await().ignoreExceptions().until(() -> source.queryForObject("SELECT true", Boolean.class));
            source.execute(
                    "CREATE TABLE orders AS SELECT id::bigint, timestamptz '2025-01-01 00:00Z' + greatest(0, id - "
                            + (ROWS - 3_000)
                            + ") * interval '4 s' + id * interval '1 microsecond' AS created_at, 12345678901234567890.0000000001 + id AS amount,"
                            + " CASE WHEN id % 2 = 0 THEN E'a\"\\\\\\n\\u00e9' || id END AS note, ARRAY[id, -1] AS tags FROM generate_series(1, "
                            + ROWS + ") AS id");
            Path routes = site.compile(Site.ofTheManual("Rows"));

            Process victim = site.startNode(routes, target.url, "postgres.url=" + url);
            await().pollInterval(Duration.ofMillis(10))
                    .until(() -> !target.sql("SELECT count() FROM {d}.orders").equals("0"));
            victim.destroyForcibly().waitFor();
            site.startNode(routes, target.url, "postgres.url=" + url);
            site.startNode(routes, target.url, "postgres.url=" + url);

            await().until(() ->
                    target.sql("SELECT uniqExact(id) FROM {d}.orders").equals("" + ROWS));
            assertThat(
                            target.sql(
                                    "SELECT count(), countIf(toUnixTimestamp64Micro(created_at) = (1735689600 + greatest(0, toInt64(id) - "
                                            + (ROWS - 3_000)
                                            + ") * 4) * 1000000 + id AND amount - id = toDecimal128('12345678901234567890.0000000001', 10) AND tags = [toInt32(id), -1]"
                                            + " AND if(id % 2 = 0, note = concat(unhex('61225C0AC3A9'), toString(id)), note IS NULL)) FROM {d}.orders"))
                    .isEqualTo(ROWS + "\t" + ROWS);
        }
    }
}
