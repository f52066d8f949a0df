package io.github.clickhouselock.migration;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.keeper.KeeperDeadClaims;
import io.github.clickhouselock.store.keeper.KeeperKeys;
import io.github.clickhouselock.store.keeper.KeeperMove;
import io.github.clickhouselock.store.keeper.KeeperSchema;
import io.github.clickhouselock.store.keeper.KeeperStates;
import io.github.clickhouselock.store.queue.QueueDeadClaims;
import io.github.clickhouselock.store.queue.QueueKeys;
import io.github.clickhouselock.store.queue.QueueMove;
import io.github.clickhouselock.store.queue.QueueSchema;
import io.github.clickhouselock.store.queue.QueueStates;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.DeadClaims;
import io.github.clickhouselock.store.table.Movable;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.TableShape;
import io.github.clickhouselock.wiring.StoreKind;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One end of a migration: a lock table and those beside it. */
record Tables(Server server, TableName lock, StoreKind protocol) {
    static final String STATE = "state";
    static final String KEYS = "keys";

    Movable movable() {
        return protocol == StoreKind.KEEPER ? new KeeperMove(server, lock) : new QueueMove(server, lock);
    }

    DeadClaims deadClaims() {
        return protocol == StoreKind.KEEPER ? new KeeperDeadClaims(server, lock) : new QueueDeadClaims(server, lock);
    }

    static Optional<TableShape> shape(Server server, TableName table) {
        return server.query(TableShape.query(table), TableShape.reader(table, null)).stream()
                .findFirst();
    }

    /** Under keeper the data is there even if this server lacks the table, and a read must then fail. */
    boolean has(String suffix) {
        return protocol == StoreKind.KEEPER
                || shape(server, lock.beside(suffix)).isPresent();
    }

    private Map<TableName, Schema> schemas() {
        boolean isKeeper = protocol == StoreKind.KEEPER;
        return Map.of(
                lock,
                isKeeper ? new KeeperSchema() : new QueueSchema(),
                lock.beside(STATE),
                isKeeper ? KeeperStates.SCHEMA : QueueStates.SCHEMA,
                lock.beside(KEYS),
                isKeeper ? KeeperKeys.SCHEMA : QueueKeys.SCHEMA);
    }

    /** Creates those that are missing, and checks them all. Under keeper, data can exist without a table on this server. */
    void create(boolean mayCreate) {
        schemas().forEach((table, schema) -> {
            if (mayCreate) {
                server.execute(schema.ddl(table));
            }
            TableShape shape = shape(server, table)
                    .orElseThrow(() -> StoreException.refused("Table " + table
                            + " does not exist, and may not be created. Create it with: " + schema.ddl(table)));
            if (TableShape.closedNoteIn(shape.comment()).isEmpty()) {
                shape.requireColumns(schema, List.of());
            }
            schema.accept(shape);
        });
    }

    long count(String query) {
        return server.query("SELECT toInt64(count()) FROM (" + query + ")", row -> row.getLong(1))
                .get(0);
    }
}
