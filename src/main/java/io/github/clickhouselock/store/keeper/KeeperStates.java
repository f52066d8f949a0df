package io.github.clickhouselock.store.keeper;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.StateRows;
import io.github.clickhouselock.store.table.Table;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Stored state under {@code keeper}: one row for each lock, changed by a conditional update and never deleted. */
public final class KeeperStates implements StateStore {
    public static final Schema SCHEMA = new SideSchema(
            "state",
            1,
            List.of("name String", "token Int64", "count Int64", "value Nullable(String)"),
            name -> KeeperSchema.engine(name) + " PRIMARY KEY name",
            "",
            SideSchema.Kind.KEEPER_MAP);

    private final Table table;
    private final String lockTable;

    public KeeperStates(Database database) {
        table = database.beside("state", SCHEMA);
        lockTable = database.lockTable();
    }

    @Override
    public CompletableFuture<Version> read(String name, long token) {
        return table.run((session, shape) -> session
                .query(
                        "SELECT token, count, hex(value)"
                                + LagCheck.check(
                                        new TableName(shape.name().database(), lockTable),
                                        token == 0 ? Map.of() : Map.of(name, token))
                                + " FROM " + shape.name().sql() + " WHERE name = " + Sql.literal(name),
                        StateRows::read)
                .stream()
                .findFirst()
                .orElse(Version.NONE));
    }

    @Override
    public CompletableFuture<Void> write(String name, Version version, Version found) {
        // In strict mode the insert fails if the row exists, and the update if the row changes under it.
        CompletableFuture<Boolean> created = found.isSameWriteAs(Version.NONE)
                ? JdbcKeeperTable.write(
                        table,
                        into -> "INSERT INTO " + into.sql() + " SELECT " + Sql.literal(name) + ", " + version.token()
                                + ", " + version.count() + ", " + StateRows.value(version) + KeeperSql.STRICT)
                : completedFuture(false);
        return created.thenCompose(done -> done
                        ? completedFuture(true)
                        : JdbcKeeperTable.write(
                                table,
                                into -> "ALTER TABLE " + into.sql() + " UPDATE token = " + version.token()
                                        + ", count = "
                                        + version.count() + ", value = " + StateRows.value(version) + " WHERE name = "
                                        + Sql.literal(name) + " AND ((token, count) < " + order(version)
                                        + " OR (token, count) = " + order(found) + ")" + KeeperSql.STRICT))
                .thenAccept(applied -> {});
    }

    private static String order(Version version) {
        return "(" + version.token() + ", " + version.count() + ")";
    }

    @Override
    public CompletableFuture<List<Entry>> list(String prefix, String after, int most) {
        return table.run(
                (session, shape) -> StateRows.list(session, shape.name().sql(), prefix, after, most));
    }

    // A list would read every row from Keeper.
    @Override
    public CompletableFuture<Optional<String>> peek(String name) {
        return read(name, 0).thenApply(version -> Optional.ofNullable(version.text()));
    }
}
