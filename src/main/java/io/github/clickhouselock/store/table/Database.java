package io.github.clickhouselock.store.table;

import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where one client's tables live, and whether it may create them.
 *
 * @param name null for the connection's own
 * @param lockSchemas every protocol's, to tell a user whose table was made by another
 * @param grantor null unless one server of a cluster has been chosen to have them
 */
public record Database(
        Jdbc jdbc,
        @Nullable String name,
        String lockTable,
        boolean create,
        List<Schema> lockSchemas,
        @Nullable Grantor grantor) {
    public Database(Jdbc jdbc, @Nullable String name, String lockTable, boolean create, List<Schema> lockSchemas) {
        this(jdbc, name, lockTable, create, lockSchemas, null);
    }

    public Database on(@Nullable Grantor chosen) {
        return new Database(jdbc, name, lockTable, create, lockSchemas, chosen);
    }

    /** Refuses a server, or a table's identity, other than the chosen one's. */
    public void requireGrantor(String identity) {
        if (grantor != null) {
            grantor.require(identity);
        }
    }

    public Table lockTable(Schema schema) {
        return new Table(this, lockTable, schema);
    }

    public TableName locate(Session session, String table) throws SQLException {
        return new TableName(
                name != null
                        ? name
                        : session.query("SELECT currentDatabase()", row -> row.getString(1))
                                .get(0),
                table);
    }

    /** A table named after the lock table. Nothing is asked of it until its first use. */
    public Table beside(String suffix, Schema schema) {
        return new Table(this, nameBeside(suffix), schema);
    }

    public String nameBeside(String suffix) {
        return lockTable + "_" + suffix;
    }
}
