package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import org.junit.jupiter.api.Test;

@Slow
class KeeperRepositoryTest extends RepositoryContract {
    KeeperRepositoryTest() {
        super(new Fixture(Protocol.KEEPER));
    }

    @Override
    void reclaim(ClickHouseIdempotentRepository node) {
        node.add("next");
        node.remove("next");
    }

    @Override
    String storedNames() {
        return db.server.query("SELECT arrayJoin(marks).1 FROM " + db.qualified() + "_keys");
    }

    /** The SQL here is never edited: a new format adds its own. */
    @Test
    void format1OpensAndAFullTableRefusesNewKeysOnly() throws Exception {
        db.server.query("""
                CREATE TABLE %s_keys (bucket UInt32, marks Array(Tuple(String, Int64)))
                ENGINE = KeeperMap('/clickhouse-lock/d-%s/t-%s_keys') PRIMARY KEY bucket
                COMMENT 'clickhouse-lock keys, format 1'""".formatted(db.qualified(), db.database, db.table));
        db.server.query("INSERT INTO " + db.qualified() + """
                _keys SELECT CRC32('inbox:done') % 512, [('inbox:done', 9000000000000000)]
                UNION ALL SELECT CRC32('inbox:new') % 512, arrayMap(n -> (repeat('x', 990), 9000000000000000), range(32))""");
        var node = node("");
        assertThat(node.add("done")).isFalse();
        assertThatThrownBy(() -> node.add("new"))
                .hasMessageContainingAll("No room", "32000 bytes", "Shorten retention");
        assertThat(node.add("elsewhere") && node.confirm("elsewhere")).isTrue();
        assertThat(node.contains("done")).isTrue();
    }

    @Test
    void aServerThatHasNotSeenTheGrantIsNotBelieved() throws Exception {
        var node = node(proxy.url(), "", r -> {});
        db.server.query("CREATE TABLE " + db.qualified() + "_old ENGINE = Memory AS SELECT * FROM " + db.qualified());
        proxy.rewrite(sql -> sql.contains("_keys") ? sql.replace(db.table + "` ", db.table + "_old` ") : sql);
        assertThatThrownBy(() -> node.add("f1"))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContaining("lags behind");
    }
}
