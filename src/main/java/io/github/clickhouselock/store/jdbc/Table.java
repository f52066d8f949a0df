package io.github.clickhouselock.store.jdbc;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One table: created on request, and checked before its first use. */
public final class Table {
    private static final int NO_SUCH_TABLE = 60;
    private static final Set<Integer> CREATED_BY_ANOTHER = Set.of(57, 253);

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
        return jdbc.run(session -> {
            TableShape shape = opened.get();
            try {
                return work.run(session, shape != null ? shape : open(session));
            } catch (SQLException e) {
                if (!schema.spansServers() || Failures.code(e) != NO_SUCH_TABLE) {
                    throw e;
                }
                return runOnNewServer(session, work);
            }
        });
    }

    private <T> T runOnNewServer(Session session, Work<T> work) throws SQLException {
        try {
            return work.run(session, open(session));
        } catch (SQLException e) {
            if (Failures.code(e) != NO_SUCH_TABLE) {
                throw e;
            }
            // Behind a balancer, the table may have been created on yet another server.
            throw StoreException.unavailable("Table " + Text.quote(table) + " is not on every server yet");
        }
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
        return jdbc.run(this::open);
    }

    /** The table as it was first seen. Known once any statement has succeeded. */
    public TableShape shape() {
        return requireNonNull(opened.get());
    }

    public void close() {
        jdbc.close();
    }

    private TableShape open(Session session) throws SQLException {
        TableName name = new TableName(
                database.name() != null
                        ? database.name()
                        : session.query("SELECT currentDatabase()", row -> row.getString(1))
                                .get(0),
                table);
        Optional<TableShape> found = TableShape.read(session, name);
        TableShape shape = found.isPresent() ? found.get() : create(session, name);
        shape.requireColumns(schema, database.lockSchemas());
        schema.accept(shape);
        session.execute(schema.probe(name));
        opened.compareAndSet(null, shape);
        return shape;
    }

    private TableShape create(Session session, TableName name) throws SQLException {
        // A new table would know nothing of the locks held in the old one.
        if (opened.get() != null && !schema.spansServers()) {
            Optional<TableShape> justCreated = TableShape.read(session, name);
            return justCreated.orElseThrow(() -> StoreException.refused(
                    "Table " + name + " is gone. If it was dropped on purpose, restart every client"));
        }
        if (!database.create()) {
            throw StoreException.refused("Table " + name + " does not exist or is hidden from this user, and"
                    + " createTable is false. Create it with: " + schema.ddl(name));
        }
        try {
            session.execute(schema.ddl(name) + Sql.PINNED);
        } catch (SQLException e) {
            if (!CREATED_BY_ANOTHER.contains(Failures.code(e))) {
                throw e;
            }
        }
        return TableShape.read(session, name)
                .orElseThrow(() -> StoreException.unavailable("Table " + name + " was created but is not visible"));
    }

    /** Statements on the opened table. */
    public interface Work<T> {
        T run(Session session, TableShape table) throws SQLException;
    }
}
