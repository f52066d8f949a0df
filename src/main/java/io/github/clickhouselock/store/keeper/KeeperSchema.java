package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.TableShape;
import java.util.List;

/** The {@code keeper} table. Every server has its own, and all of them name one path in Keeper. */
public final class KeeperSchema implements Schema {
    private static final List<String> COLUMNS = List.of("bucket UInt32", "revision Int64", "locks String");

    @Override
    public String user() {
        return "protocol=keeper";
    }

    @Override
    public List<String> columns() {
        return COLUMNS;
    }

    @Override
    public String ddl(TableName name) {
        return "CREATE TABLE IF NOT EXISTS " + name.sql() + " (" + String.join(", ", COLUMNS) + ") ENGINE = "
                + engine(name) + " PRIMARY KEY bucket COMMENT 'clickhouse-lock keeper, format 1'";
    }

    public static String engine(TableName name) {
        return "KeeperMap('/clickhouse-lock/d-" + BucketClaim.escape(name.database()) + "/t-"
                + BucketClaim.escape(name.table()) + "')";
    }

    @Override
    public void accept(TableShape shape) {

        String expected = engine(shape.name()) + " PRIMARY KEY bucket";
        if (!shape.definition().equals(expected)) {
            throw shape.refusal(
                    "it must be " + expected + " on every server, and is " + Text.oneLine(shape.definition()));
        }
    }

    @Override
    public List<String> probes(TableName name, boolean first) {
        return probesWithUpdate(name);
    }

    @Override
    public boolean spansServers() {
        return true;
    }
}
