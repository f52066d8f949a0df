package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.Fixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Tables of a released format must keep opening, so the SQL here is never edited: a new format adds its own. */
class StoredFormatTest {
    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @Test
    void queueFormat1Opens() throws Exception {
        queue.server.query("CREATE TABLE " + queue.qualified() + """
                 (state_id String, client_id String, version UInt64, state String, lock_id String, owner String,
                 locked_at DateTime64(6, 'UTC') DEFAULT now64(6), lease_us Int64, ticket Int64, held_since Int64,
                 token Int64, permits UInt32, behind String)
                ENGINE = ReplacingMergeTree(version) ORDER BY (state_id, client_id)
                TTL toDateTime(locked_at) + INTERVAL 3 DAY""");
        queue.server.query("INSERT INTO " + queue.qualified() + """
                 SETTINGS async_insert = 0 VALUES
                ('sales', 'c.d1', 16777216, 'claimed', 'd-c-1', 'old node', now64(6), 300000000, 0, 0, 9000000000000000, 1, ''),
                ('stock', 'c.0.0', 33554433, 'held', 'c-2', 'old node', now64(6) - 600, 300000000, 0, 1, 9000000000000000, 1, '')""");
        assertOldLocksWork(queue);
    }

    @Test
    void keeperFormat1Opens() throws Exception {
        keeper.server.query("""
                CREATE TABLE %s (bucket UInt32, revision Int64, locks String)
                ENGINE = KeeperMap('/clickhouse-lock/d-%s/t-%s') PRIMARY KEY bucket""".formatted(keeper.qualified(), keeper.database, keeper.table));
        keeper.server.query("INSERT INTO " + keeper.qualified() + """
                 SETTINGS async_insert = 0 VALUES
                (CRC32('sales') % 64, 549316406250, concat(toString(toUnixTimestamp64Micro(now64(6))),
                  '|v1|sales,d-c-1,old+node,HELD,0,300000000,0,9000000000000000,1')),
                (CRC32('stock') % 64, 549316406250, concat(toString(toUnixTimestamp64Micro(now64(6)) - 600000000),
                  '|v1|stock,c-2,old+node,HELD,0,300000000,0,9000000000000000,1'))""");
        assertOldLocksWork(keeper);
    }

    private static void assertOldLocksWork(Fixture db) throws Exception {
        LockClient client = db.client("new node");
        assertThatThrownBy(() -> client.acquire(db.tryOnce("sales")))
                .isInstanceOf(LockTimeoutException.class)
                .hasMessageContaining("old node");
        client.release("sales", "d-c-1");
        for (String name : List.of("sales", "stock")) {
            try (Lease lease = client.acquire(db.request(name))) {
                assertThat(lease.token().getAsLong()).isGreaterThan(9_000_000_000_000_000L);
                assertThat(lease.abandoned()).isEqualTo(name.equals("stock"));
            }
        }
    }

    @Test
    void theOperatorsSqlMakesTheTableAndShowsItsHolders() throws Exception {
        queue.builder(queue.server.url()).ddl().forEach(queue.server::query);
        queue.closing(queue.builder(queue.server.url())
                        .owner("node 1")
                        .createTable(false)
                        .build())
                .acquire(queue.request("a b"));
        keeper.client("node 1").acquire(keeper.request("a b"));

        assertThat(queue.server.query(documentedSql(queue).get(0))).startsWith("a b\tclaimed\tnode 1\t");
        assertThat(keeper.server.query(documentedSql(keeper).get(1))).isEqualTo("a b\tHELD\tnode 1");
    }

    private static List<String> documentedSql(Fixture db) throws IOException {
        return Pattern.compile("```sql\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("docs", "deployment.md")))
                .results()
                .map(block -> block.group(1).replace("etl.camel_lock", db.qualified()))
                .filter(sql -> sql.startsWith("SELECT") && sql.contains(db.qualified()))
                .toList();
    }
}
