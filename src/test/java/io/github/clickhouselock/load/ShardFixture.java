package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.SharedCluster;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.List;
import java.util.stream.Stream;

/** The {@code Distributed} table {@code events}, and a twin {@code plain} that shows what ordinary statements make of the same rows. */
final class ShardFixture extends ReplicaFixture {
    final LocalClickHouse d = cluster.server(3);
    private boolean isReplicated;
    private boolean hasView;

    ShardFixture() {
        super(SharedCluster.twoShards(), false);
    }

    /** Over two shards of two replicas, or over three single servers. The view copies each shard's numbers. */
    ShardFixture withTables(boolean replicated, boolean view, String key) {
        isReplicated = replicated;
        hasView = view;
        String engine = " ENGINE = " + (replicated ? "Replicated" : "") + "MergeTree";
        for (String table : List.of("events", "plain")) {
            create("CREATE TABLE {d}." + table + "_local (n UInt32, day Date, kind String)" + engine
                    + " PARTITION BY toYYYYMM(day) ORDER BY n");
            create("CREATE TABLE {d}." + table + " AS {d}." + table + "_local ENGINE = Distributed("
                    + (replicated ? "main" : "singles") + ", {d}, " + table + "_local, " + key + ")");
        }
        if (view) {
            create("CREATE TABLE {d}.copy (n UInt32)" + engine + " ORDER BY n");
            create("CREATE MATERIALIZED VIEW {d}.to_copy TO {d}.copy AS SELECT n FROM {d}.events_local");
        }
        return this;
    }

    /** The fourth is not among the single servers. */
    @Override
    Stream<LocalClickHouse> up() {
        return super.up().filter(server -> isReplicated || !server.equals(d));
    }

    /** Of CSV with a header. */
    void insert(String table, String csv) {
        sql(
                up().findFirst().orElseThrow(),
                "INSERT INTO {d}." + table
                        + " SETTINGS distributed_foreground_insert = 1, async_insert = 0, deduplicate_insert = 'disable' FORMAT CSVWithNames\n"
                        + csv);
    }

    /** Does to the twin what a load in this mode of a file of {@code Warehouse.events} should do. */
    void loadPlainly(LoadMode mode, String csv) {
        if (mode != LoadMode.APPEND) {
            up().forEach(server -> {
                catchUp(server, "plain_local");
                sql(
                        server,
                        mode == LoadMode.REPLACE_TABLE
                                ? "TRUNCATE TABLE {d}.plain_local"
                                : "ALTER TABLE {d}.plain_local DROP PARTITION 202501, DROP PARTITION 202502");
            });
        }
        insert("plain", csv);
    }

    private void catchUp(LocalClickHouse server, String table) {
        if (isReplicated) {
            sql(server, "SYSTEM SYNC REPLICA {d}." + table + " LIGHTWEIGHT");
        }
    }

    List<Integer> numbers(LocalClickHouse server, String table) {
        catchUp(server, table);
        return sql(server, "SELECT n FROM {d}." + table + " ORDER BY n")
                .lines()
                .map(Integer::valueOf)
                .toList();
    }

    void assertLikePlain(String where) {
        up().forEach(server -> {
            List<Integer> expected = numbers(server, "plain_local");
            assertThat(numbers(server, "events_local")).as(where).isEqualTo(expected);
            if (hasView) {
                assertThat(numbers(server, "copy")).as(where).isEqualTo(expected);
            }
        });
    }
}
