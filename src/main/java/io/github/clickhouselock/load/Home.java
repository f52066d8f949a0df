package io.github.clickhouselock.load;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.LoadsTable;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.TableShape;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The server that has a table, with the ledger and the workspaces of its loads. Behind a balancer another server could
 * answer, so every read that a decision rests on names something that only this one has.
 *
 * @param identity the ledger's UUID
 */
record Home(Server server, TableName lockTable, Ledger ledger, String identity) {
    private static final String TABLES = "system.tables WHERE database = ";

    /**
     * What a survey asks.
     *
     * @param identity the target's; empty if its bindings and landings do not matter
     * @param watched the tables whose fingerprint is wanted
     */
    record Question(TableName target, String identity, List<String> ids, Set<TableName> watched) {
        static Question about(TableName target, List<String> ids) {
            return new Question(target, "", ids, Set.of());
        }
    }

    /**
     * One look at a target.
     *
     * @param now in microseconds
     */
    record Survey(
            Question question,
            List<Workspace> workspaces,
            Ledger.Extract ledger,
            long fingerprint,
            long now,
            long uptime) {
        List<Workspace> where(Predicate<Workspace> condition) {
            return workspaces.stream().filter(condition).toList();
        }

        /** The ledger's last word on one of the ids that were asked for. */
        Ledger.Entry last(String id) {
            return ledger.entry(question, id);
        }

        @Nullable
        Binding ofName() {
            return ledger.bindingOfName(question);
        }

        @Nullable
        Binding ofTable() {
            return ledger.bindingOfTable(question);
        }

        boolean isBound() {
            Binding ofName = ofName();
            return ofName != null && ofName.equals(ofTable());
        }
    }

    /** The server's time in microseconds, and its uptime in seconds. */
    record Clock(long now, long uptime) {}

    static Ledger ledgerOf(TableName lockTable) {
        return new Ledger(lockTable.beside(LoadsTable.SCHEMA.holds()));
    }

    /** Creates the ledger if that is allowed, and checks it. */
    static Home open(Server server, TableName lockTable, boolean mayCreate) {
        if (!server.abilities().isAtLeast(25, 1)) {
            throw StoreException.refused(
                    server.describe() + " is version " + server.abilities().version()
                            + ", which cannot guard the statement that publishes a load. Upgrade it to 25.8 or later");
        }
        Ledger ledger = ledgerOf(lockTable);
        String engine = server
                .query(
                        "SELECT engine FROM system.databases WHERE name = " + Sql.literal(lockTable.database()),
                        row -> row.getString(1))
                .stream()
                .findFirst()
                .orElse("Atomic");
        if (!engine.equals("Atomic")) {
            throw StoreException.refused("Database " + Text.quote(lockTable.database()) + " is " + engine
                    + ", and the tables of a load need an Atomic one. Create one, and name it in serverUrl");
        }
        return new Home(
                server,
                lockTable,
                ledger,
                open(server, ledger.name(), LoadsTable.SCHEMA, mayCreate).identity());
    }

    static TableShape open(Server server, TableName table, SideSchema schema, boolean mayCreate) {
        TableShape shape = read(server, table, schema).orElseGet(() -> {
            if (!mayCreate) {
                throw StoreException.refused("Table " + table
                        + " does not exist or is hidden from this user, and createTable is false. Create it with: "
                        + schema.ddl(table));
            }
            server.execute(schema.ddl(table));
            return read(server, table, schema).orElseThrow(() -> elsewhere(server));
        });
        shape.requireColumns(schema, List.of());
        schema.accept(shape);
        return shape;
    }

    private static Optional<TableShape> read(Server server, TableName table, SideSchema schema) {
        return server.query(TableShape.query(table), TableShape.reader(table, schema.user())).stream()
                .filter(shape -> !shape.columns().isEmpty())
                .findFirst();
    }

    private static StoreException elsewhere(Server server) {
        return StoreException.unavailable(
                server.describe()
                        + " has another ledger of loads than a moment ago. If several servers answer at this address, a table is a different one on each, and cannot be loaded; name one server");
    }

    /** Of every target. */
    static List<Workspace> workspaces(Server server, TableName lockTable) {
        return Workspace.of(
                lockTable,
                server.query(
                        "SELECT name, comment " + listing(lockTable, Workspace.prefix(lockTable)),
                        row -> new Workspace.Listed(row.getString(1), row.getString(2))));
    }

    private static String listing(TableName lockTable, String prefix) {
        return "FROM " + TABLES + Sql.literal(lockTable.database()) + " AND startsWith(name, " + Sql.literal(prefix)
                + ")";
    }

    /** An SQL value: how many of a target's loads are committed. */
    String committedCount(TableName target) {
        return "(SELECT count() " + listing(lockTable, Workspace.prefix(lockTable, target))
                + " AND match(name, '_committed[0-9a-f]+$') AND startsWith(comment, 'clickhouse-lock load, format 1'))";
    }

    /** In one statement, because most of a statement's cost is fixed. The other rows borrow the shape of the ledger's. */
    Survey survey(Question question) {
        List<TableName> tables = Stream.concat(Stream.of(ledger.name()), question.watched().stream())
                .toList();
        Map<String, List<Ledger.Row>> rows = server
                .query(
                        "SELECT 'workspace', name, '', '', '', comment, toInt64(0), toInt64(0), toInt64(0) "
                                + listing(lockTable, Workspace.prefix(lockTable, question.target()))
                                + " UNION ALL SELECT if(database = " + Sql.literal(lockTable.database())
                                + " AND name = "
                                + Sql.literal(ledger.name().table()) + ", 'ledger', 'watched'), name, '', '', '', "
                                + TableShape.IDENTITY + ", " + Described.FINGERPRINT + ", " + Sql.NOW
                                + ", uptime() FROM system.tables WHERE " + among("name", tables)
                                + " UNION ALL " + ledger.extract(question),
                        Ledger.Row::read)
                .stream()
                .collect(Collectors.groupingBy(row -> row.outcome().isEmpty() ? row.target() : "entry"));
        Ledger.Row own = rows.getOrDefault("ledger", List.of()).stream()
                .filter(row -> row.reason().equals(identity))
                .findFirst()
                .orElseThrow(() -> elsewhere(server));
        return new Survey(
                question,
                Workspace.of(
                        lockTable,
                        rows.getOrDefault("workspace", List.of()).stream()
                                .map(row -> new Workspace.Listed(row.id(), row.reason()))
                                .toList()),
                new Ledger.Extract(rows.getOrDefault("entry", List.of())),
                rows.getOrDefault("watched", List.of()).stream()
                        .mapToLong(Ledger.Row::version)
                        .sum(),
                own.rows(),
                own.bytes());
    }

    Clock clock(Workspace workspace) {
        return server.query(
                        "SELECT " + Sql.NOW + ", toInt64(uptime()) WHERE " + stillHas(workspace),
                        row -> new Clock(row.getLong(1), row.getLong(2)))
                .get(0);
    }

    /** A condition for a system table. Its first two parts spare the server a look at every table. */
    static String among(String tableColumn, Collection<TableName> tables) {
        return "database IN "
                + Sql.literals(tables.stream().map(TableName::database).toList())
                + " AND " + tableColumn + " IN "
                + Sql.literals(tables.stream().map(TableName::table).toList())
                + tables.stream()
                        .map(table -> "(database = " + Sql.literal(table.database()) + " AND " + tableColumn + " = "
                                + Sql.literal(table.table()) + ")")
                        .collect(Collectors.joining(" OR ", " AND (", ")"));
    }

    /** An SQL condition that is true, and fails unless this server has the head under this name. */
    static String stillHas(Workspace workspace) {
        return exists(workspace.headTable());
    }

    /** An SQL condition that is true, and fails without this table. After a restart it waits until the table is loaded. */
    static String exists(TableName table) {
        return "(SELECT count() >= 0 FROM " + table.sql() + " WHERE 0)";
    }

    /** An SQL condition that fails on any other server. */
    String isThisServer() {
        return "(SELECT throwIf(countIf(" + TableShape.IDENTITY + " = " + Sql.literal(identity)
                + ") = 0, 'Another server answered') = 0 " + ledger.name().catalogRow() + ")";
    }

    /**
     * False if it was not there, as when it has just been committed.
     *
     * @param atOnce whether to free its space now, and not some minutes later
     */
    boolean drop(TableName table, boolean atOnce) {
        try {
            server.executeBriefly(
                    "DROP TABLE " + table.sql(),
                    server.abilities()
                            .allowed(Map.of(
                                    "max_table_size_to_drop",
                                    "0",
                                    "database_atomic_wait_for_drop_and_detach_synchronously",
                                    atOnce ? "1" : "0")));
            return true;
        } catch (StoreException e) {
            if (e.code() == Server.NO_SUCH_TABLE) {
                return false;
            }
            throw e;
        }
    }

    /** Views first, since they depend on the tables. */
    void dropAll(Workspace workspace, List<String> roles, boolean atOnce) {
        roles.stream().sorted(Comparator.reverseOrder()).forEach(role -> drop(workspace.table(role), atOnce));
    }

    /** The head goes first: either this or its commit fails. */
    void discardStaged(Workspace workspace) {
        if (drop(workspace.table(Workspace.STAGED), true)) {
            dropAll(workspace, workspace.others(), true);
        }
    }
}
