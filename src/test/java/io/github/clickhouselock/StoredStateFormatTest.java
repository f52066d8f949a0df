package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.Fixture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** State tables of a released format must keep opening, so the SQL here is never edited: a new format adds its own. */
class StoredStateFormatTest {
    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @Test
    void queueFormat1Opens() throws Exception {
        queue.server.query("CREATE TABLE " + queue.qualified() + """
                _state (name String, token Int64, count Int64, version UInt128, value Nullable(String),
                 written_at DateTime64(6, 'UTC') DEFAULT now64(6))
                ENGINE = ReplacingMergeTree(version) ORDER BY name COMMENT 'clickhouse-lock state, format 1'""");
        queue.server.query("INSERT INTO " + queue.qualified() + """
                _state (name, token, count, version, value) SETTINGS async_insert = 0, optimize_on_insert = 0 VALUES
                ('sales', 2, 1, 36893488147419103233, 'März'),
                ('sales', 1, 7, 18446744073709551623, 'late'),
                ('stock', 2, 1, 36893488147419103233, NULL)""");
        assertOldStateWorks(queue, " FINAL WHERE version = bitShiftLeft(toUInt128(token), 64) + count AND");
    }

    @Test
    void keeperFormat1Opens() throws Exception {
        keeper.server.query("""
                CREATE TABLE %s_state (name String, token Int64, count Int64, value Nullable(String))
                ENGINE = KeeperMap('/clickhouse-lock/d-%s/t-%s_state') PRIMARY KEY name
                COMMENT 'clickhouse-lock state, format 1'""".formatted(keeper.qualified(), keeper.database, keeper.table));
        keeper.server.query("INSERT INTO " + keeper.qualified() + """
                _state SETTINGS async_insert = 0 VALUES ('sales', 2, 1, 'März'), ('stock', 2, 1, NULL)""");
        assertOldStateWorks(keeper, " WHERE");
    }

    private static void assertOldStateWorks(Fixture db, String currentRows) throws Exception {
        LockClient client = db.client("new node");
        try (Lease sales = client.acquire(db.request("sales"));
                Lease stock = client.acquire(db.request("stock"))) {
            assertThat(sales.readState()).isEqualTo("März");
            assertThat(stock.readState()).isNull();
            sales.writeState("April");
            assertThat(db.server.query("SELECT token, count, value FROM " + db.qualified() + "_state" + currentRows
                            + " name = 'sales'"))
                    .isEqualTo(sales.token().getAsLong() + "\t2\tApril");
        }
    }
}
