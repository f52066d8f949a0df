package io.github.clickhouselock.migration;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.classic.ClassicSchema;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Movable;
import io.github.clickhouselock.store.table.TableShape;
import io.github.clickhouselock.wiring.OwnServers;
import io.github.clickhouselock.wiring.StoreKind;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Moves stored state, finished keys, dead claims and the ledger to a new lock table. The new table is closed before the old one, and
 * opened last, so that at no moment both grant locks, or one grants them with a part of its data missing.
 */
public final class Migration {
    private final LockClient client;
    private final boolean mayCreate;
    private final Tables from;
    private final Tables to;
    private final Ledgers ledgers;
    private final UnfinishedLoads unfinishedLoads;

    /** What the new table has. {@code wasDone} says that an earlier run had finished, and the counts are then zero. */
    public record Result(boolean wasDone, long states, long keys, long loads) {}

    private Migration(LockClient client, OwnServers own, String toTable, StoreKind toProtocol) {
        this.client = client;
        mayCreate = own.mayCreateTables();
        List<Server> servers = own.all();
        Server server = servers.get(0);
        TableName old = own.lockTable();
        TableShape shape = Tables.shape(server, old)
                .orElseThrow(() -> StoreException.refused("Table " + old + " does not exist on " + server.describe()
                        + "; name the old lock table with --table"));
        if (shape.columns().size() == new ClassicSchema().columns().size()
                && !shape.engine().equals("KeeperMap")) {
            throw new IllegalArgumentException(
                    "Table " + old
                            + " is a classic one, which has no state, keys or loads to move; set the new table and protocol on every node");
        }
        if (toProtocol == StoreKind.QUEUE && servers.size() > 1) {
            throw new IllegalArgumentException(
                    "The queue protocol needs one server, and the URL names several; name the one that is to have the table");
        }
        from = new Tables(server, old, shape.engine().equals("KeeperMap") ? StoreKind.KEEPER : StoreKind.QUEUE);
        to = new Tables(server, new TableName(old.database(), toTable), toProtocol);
        ledgers = new Ledgers(servers, old, to.lock());
        unfinishedLoads = new UnfinishedLoads(servers, old, to.lock());
    }

    /** From the client's table. */
    public static Result run(LockClient client, String toTable, Protocol toProtocol) {
        if (toProtocol == Protocol.CLASSIC || client.internals().isInMemory()) {
            throw new IllegalArgumentException(
                    "A migration needs a real ClickHouse, and leads to the queue or the keeper protocol");
        }
        try (OwnServers servers = client.internals().ownServers("migration")) {
            try {
                if (Limits.text("The new table", toTable, 200)
                        .equals(servers.lockTable().table())) {
                    throw new IllegalArgumentException(
                            "The new table needs another name than the old one, which is kept");
                }
                return new Migration(client, servers, toTable, StoreKind.valueOf(toProtocol.name())).run();
            } catch (StoreException e) {
                throw servers.failure(e);
            }
        }
    }

    private Result run() {
        String moved = "Its locks have moved to table " + Text.quote(to.lock().table()) + " under protocol "
                + to.protocol().capabilities().protocol() + "; set those as the table and the protocol";
        String filling = "It is being filled from table "
                + Text.quote(from.lock().table()) + "; run clickhouse-lock migrate again, and let it finish";
        Movable old = from.movable();
        Movable fresh = to.movable();
        boolean oldIsClosed = isClosedWith(from, moved);
        if (from.protocol() == StoreKind.KEEPER) {
            from.create(mayCreate);
        }
        if (!oldIsClosed) {
            requireReady(old, fresh);
        }
        if (oldIsClosed
                && from.protocol() == StoreKind.KEEPER
                && to.protocol() == StoreKind.QUEUE
                && Tables.shape(to.server(), to.lock()).isEmpty()) {
            throw StoreException.refused(
                    "An earlier run made table " + to.lock()
                            + " on another server; name that one. If the table was dropped, first create it as clickhouse-lock ddl prints it");
        }
        to.create(mayCreate);
        if (!isClosedWith(to, filling) && !closeIfEmpty(fresh, filling)) {
            if (oldIsClosed) {
                return new Result(true, 0, 0, 0);
            }
            throw StoreException.refused(
                    "Table " + to.lock() + " has been used, so nothing was moved; give the new table a new name");
        }
        // Closing a keeper table erases its claims. A queue table keeps them, also those of holders that die meanwhile.
        copyDeadClaims();
        // Another run may have closed it for another table meanwhile.
        if (!oldIsClosed && !(old.close(moved) && isClosedWith(from, moved))) {
            throw held(old.held());
        }
        copyDeadClaims();
        unfinishedLoads.move();
        Result result = copy(old, fresh);
        fresh.open(old.highestToken());
        return result;
    }

    private void copyDeadClaims() {
        to.deadClaims().add(from.deadClaims().read());
    }

    private static boolean isClosedWith(Tables tables, String note) {
        Optional<String> found = tables.movable().closedNote();
        if (found.isPresent() && !found.get().equals(note)) {
            throw StoreException.refused(
                    "Table " + tables.lock() + " has been closed by another migration: " + Text.oneLine(found.get()));
        }
        return found.isPresent();
    }

    private void requireReady(Movable old, Movable fresh) {
        // If this run is refused, holders and cleanup need the table.
        old.reopenIfHalfClosed();
        List<String> held = old.held();
        if (!held.isEmpty()) {
            throw held(held);
        }
        if (Tables.shape(from.server(), from.lock().beside("commits")).isPresent()) {
            throw StoreException.refused(
                    "Table " + from.lock()
                            + " has been used to load replicated tables, and their ledger cannot be moved. Keep using this table");
        }
        try (Loader loader = new Loader(client)) {
            loader.latest("*", 0).stream().findFirst().ifPresent(load -> {
                throw StoreException.refused("The load " + Text.quote(load.id()) + " into " + Text.quote(load.table())
                        + " is unfinished. Run clickhouse-lock cleanup, and settle it if it is in doubt");
            });
        }
        if (from.has(Tables.KEYS)) {
            fresh.requireRoomForKeys(old.keys());
        }
        if (from.has(Tables.STATE)) {
            ledgers.requireAllInReach(old.states());
        }
    }

    private boolean closeIfEmpty(Movable fresh, String note) {
        fresh.reopenIfHalfClosed();
        return fresh.isUnused() && to.count(fresh.states()) + to.count(fresh.keys()) == 0 && fresh.closeIfUnused(note);
    }

    private RuntimeException held(List<String> names) {
        return client.internals()
                .busy("Nothing was moved, because locks are held, such as "
                        + names.stream().map(Text::quote).collect(Collectors.joining(", "))
                        + ". Stop their holders, or wait for their leases to end");
    }

    private Result copy(Movable old, Movable fresh) {
        long loads = ledgers.copy(mayCreate);
        if (from.has(Tables.STATE)) {
            fresh.takeStates(ledgers.repinned(old.states()));
        }
        if (from.protocol() == StoreKind.QUEUE && to.protocol() == StoreKind.KEEPER) {
            ledgers.pins().ifPresent(fresh::takeStates);
        }
        if (from.has(Tables.KEYS)) {
            fresh.takeKeys(old.keys());
        }
        Result result = new Result(false, to.count(fresh.states()), to.count(fresh.keys()), loads);
        // The old table is counted last, so that a key which expires meanwhile is not missed.
        if ((from.has(Tables.STATE) && result.states() < from.count(old.states()))
                || (from.has(Tables.KEYS) && result.keys() < from.count(old.keys()))) {
            throw StoreException.unavailable("Table " + to.lock()
                    + " lacks some states or keys after the copy, and stays closed; run the migration again");
        }
        return result;
    }
}
