package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.StateRows;
import io.github.clickhouselock.store.table.Table;
import java.math.BigInteger;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Stored state under {@code queue}: inserts, of which readers and merges keep the highest version. It has no TTL. */
public final class QueueStates implements StateStore {
    public static final Schema SCHEMA = new SideSchema(
            "state",
            1,
            List.of(
                    "name String",
                    "token Int64",
                    "count Int64",
                    "version UInt128",
                    "value Nullable(String)",
                    "written_at DateTime64(6, 'UTC')"),
            name -> "ReplacingMergeTree(version) ORDER BY name",
            " SETTINGS index_granularity = 64, " + QueueSchema.SMALL_DURABLE_INSERTS,
            SideSchema.Kind.ONE_SERVER);

    private final Database database;
    private final Table table;

    public QueueStates(Database database) {
        this.database = database;
        table = database.beside("state", SCHEMA);
    }

    @Override
    public CompletableFuture<Version> read(String name, long token) {
        return table.run((session, shape) -> session
                .query(
                        "SELECT token, count, hex(value) FROM " + shape.name().sql() + " WHERE name = "
                                + Sql.literal(name) + " ORDER BY version DESC LIMIT 1",
                        StateRows::read)
                .stream()
                .findFirst()
                .orElse(Version.NONE));
    }

    @Override
    public CompletableFuture<Void> write(String name, Version version, Version found) {
        BigInteger order =
                BigInteger.valueOf(version.token()).shiftLeft(Long.SIZE).add(BigInteger.valueOf(version.count()));
        return table.execute(into -> "INSERT INTO " + into.sql() + " (name, token, count, version, value) SELECT "
                + Sql.literal(name) + ", " + version.token() + ", " + version.count() + ", toUInt128('" + order + "'), "
                + StateRows.value(version) + Session.PINNED);
    }

    // A reader creates nothing, and so needs no grant but SELECT.
    @Override
    public CompletableFuture<List<Entry>> list(String prefix, String after, int most) {
        return database.jdbc().run(session -> {
            try {
                return StateRows.list(
                        session,
                        database.locate(session, database.nameBeside("state")).sql() + " FINAL",
                        prefix,
                        after,
                        most);
            } catch (SQLException e) {
                if (Failures.code(e) == ErrorCodes.NO_SUCH_TABLE) {
                    return List.of();
                }
                throw e;
            }
        });
    }
}
