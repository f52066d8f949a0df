package io.github.clickhouselock.store.table;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.session.SideTableFailure;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One table: created on demand, and checked before its first use. */
public final class Table {
    /** Enough for a balancer to have sent a {@code CREATE} to each of its servers. */
    private static final int MOST_CREATES_IN_A_ROW = 32;

    private static final Logger LOG = LoggerFactory.getLogger(Table.class);

    private final Jdbc jdbc;
    private final Database database;
    private final String table;
    private final Schema schema;
    private final AtomicReference<@Nullable TableShape> opened = new AtomicReference<>();

    Table(Database database, String table, Schema schema) {
        jdbc = database.jdbc();
        this.database = database;
        this.table = table;
        this.schema = schema;
    }

    public <T> CompletableFuture<T> run(Work<T> work) {
        return naming(session -> {
            TableShape shape = opened.get();
            if (shape != null) {
                try {
                    return work.run(session, shape);
                } catch (SQLException e) {
                    if (!isMissingOnThisServer(e) && !wasReopened(session, shape.name(), e)) {
                        throw e;
                    }
                }
            }
            return afterOpening(session, work);
        });
    }

    public CompletableFuture<Void> execute(Function<TableName, String> statement) {
        return run((session, shape) -> {
                    session.execute(statement.apply(shape.name()));
                    return true;
                })
                .thenAccept(done -> {});
    }

    /** Looks at the table afresh, and returns it as it is now. */
    public CompletableFuture<TableShape> check() {
        return naming(session -> afterOpening(session, (same, shape) -> shape));
    }

    /** The table as it was first seen. Known once any statement has succeeded. */
    public TableShape shape() {
        return requireNonNull(opened.get());
    }

    public Optional<Grantor> grantor() {
        return Optional.ofNullable(database.grantor());
    }

    public void close() {
        jdbc.close();
    }

    private <T> CompletableFuture<T> naming(Jdbc.Work<T> work) {
        return jdbc.run(session -> {
            try {
                return work.run(session);
            } catch (SQLException e) {
                if (database.grantor() != null && mayBeAnotherTable(e)) {
                    session.query("SELECT toString(serverUUID())", row -> row.getString(1))
                            .forEach(database::requireGrantor);
                }
                TableShape known = opened.get();
                if (known != null && ErrorCodes.NO_SUCH_COLUMN.contains(Failures.code(e))) {
                    TableShape.read(session, known.name(), purposeBeside()).ifPresent(TableShape::requireOpen);
                }
                throw purposeBeside() == null ? e : new SideTableFailure(schema.user(), table, e);
            }
        });
    }

    private static boolean mayBeAnotherTable(SQLException failure) {
        return Failures.code(failure) == ErrorCodes.NO_SUCH_TABLE || mayBeClosed(failure);
    }

    /** Such a statement has changed nothing. */
    private static boolean mayBeClosed(SQLException failure) {
        int code = Failures.code(failure);
        return ErrorCodes.NO_SUCH_COLUMN.contains(code) || code == ErrorCodes.VIOLATED_CONSTRAINT;
    }

    private boolean wasReopened(Session session, TableName name, SQLException failure) throws SQLException {
        return mayBeClosed(failure) && reopen(session, TableShape.read(session, name, purposeBeside()));
    }

    private boolean reopen(Session session, Optional<TableShape> found) throws SQLException {
        if (found.isEmpty()) {
            return false;
        }
        database.requireGrantor(found.get().identity());
        return schema.reopen(session, found.get());
    }

    private @Nullable String purposeBeside() {
        return table.equals(database.lockTable()) ? null : schema.user();
    }

    // Behind a balancer each statement may reach another server, so one that lacks the table can turn up at any point.
    private <T> T afterOpening(Session session, Work<T> work) throws SQLException {
        TableName name = database.locate(session, table);
        for (int creates = 2; ; creates *= 2) {
            Optional<TableShape> shape = open(session, name);
            try {
                if (shape.isPresent()) {
                    return work.run(session, shape.get());
                }
            } catch (SQLException e) {
                if (!isMissingOnThisServer(e)) {
                    throw e;
                }
            }
            if (!schema.spansServers() || creates > MOST_CREATES_IN_A_ROW) {
                throw StoreException.unavailable("Table " + name + " was created, but is not on every server yet");
            }
            for (int i = 0; i < creates; i++) {
                create(session, name);
            }
            createLockTableBeside(session, name, creates);
        }
    }

    /** A statement on this table may also read the lock table, which a server lacks until a lock's statement has reached it. */
    private void createLockTableBeside(Session session, TableName name, int times) throws SQLException {
        for (Schema ofLocks : database.lockSchemas()) {
            for (int i = 0; i < times && purposeBeside() != null && ofLocks.spansServers(); i++) {
                database.lockTable(ofLocks).create(session, new TableName(name.database(), database.lockTable()));
            }
        }
    }

    private boolean isMissingOnThisServer(SQLException failure) {
        return schema.spansServers() && Failures.code(failure) == ErrorCodes.NO_SUCH_TABLE;
    }

    /** Empty if a statement has reached a server that lacks it. */
    private Optional<TableShape> open(Session session, TableName name) throws SQLException {
        Optional<TableShape> found = TableShape.read(session, name, purposeBeside());
        if (reopen(session, found)) {
            found = TableShape.read(session, name, purposeBeside());
        }
        boolean created = false;
        if (found.isEmpty()) {
            // A new table would know nothing of the locks held in the old one.
            if (opened.get() != null && !schema.spansServers()) {
                found = Optional.of(TableShape.read(session, name, purposeBeside())
                        .orElseThrow(() -> StoreException.refused(
                                "Table " + name + " is gone. If it was dropped on purpose, restart every client")));
            } else {
                schema.requireFitServer(session);
                created = create(session, name);
                found = TableShape.read(session, name, purposeBeside());
            }
        }
        if (found.isEmpty()) {
            return found;
        }
        database.requireGrantor(found.get().identity());
        accept(session, found.get(), created);
        schema.mend(session, found.get());
        try {
            for (String probe : schema.probes(name, opened.get() == null)) {
                session.executeRepeatable(probe);
            }
        } catch (SQLException e) {
            if (isMissingOnThisServer(e)) {
                return Optional.empty();
            }
            throw e;
        }
        if (opened.compareAndSet(null, found.get())) {
            schema.advise(session, found.get());
        }
        return found;
    }

    private void accept(Session session, TableShape shape, boolean created) {
        try {
            shape.requireFit(schema, database.lockSchemas());
        } catch (StoreException refusal) {
            // The server made something else of our DDL. Left there, it would also be in the way of the right protocol.
            if (created
                    && !schema.spansServers()
                    && TableShape.closedNoteIn(shape.comment()).isEmpty()) {
                try {
                    session.executeRepeatable(
                            "DROP TABLE IF EXISTS " + shape.name().sql() + Session.PINNED);
                } catch (SQLException e) {
                    LOG.warn("Table {} was just created and cannot be used; drop it", shape.name(), e);
                }
            }
            throw refusal;
        }
    }

    /** False if it was there already. */
    private boolean create(Session session, TableName name) throws SQLException {
        if (!database.create()) {
            throw StoreException.refused("Table " + name + " does not exist or is hidden from this user, and"
                    + " createTable is false. Create it with: " + schema.ddl(name));
        }
        try {
            session.executeRepeatable(schema.ddl(name).replaceFirst(" IF NOT EXISTS", "") + Session.PINNED);
            return true;
        } catch (SQLException e) {
            if (!ErrorCodes.CREATED_BY_ANOTHER.contains(Failures.code(e))) {
                throw e;
            }
            return false;
        }
    }

    /** Statements on the opened table. */
    public interface Work<T> {
        T run(Session session, TableShape table) throws SQLException;
    }
}
