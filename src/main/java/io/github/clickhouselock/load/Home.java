package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.LoadsTable;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The server that has a table, with the ledger and the workspaces of its loads. Behind a balancer another server could
 * answer, so every read that a decision rests on names something that only this one has.
 *
 * @param identity the ledger's UUID
 * @param settings the names of the server's settings
 */
record Home(Server server, TableName lockTable, Ledger ledger, String identity, Set<String> settings) {
    private static final String TABLES = "system.tables WHERE database = ";

    /**
     * One look at a target.
     *
     * @param last the ledger's last word on the id that was asked for
     * @param fingerprint of the tables that were asked for
     * @param now in microseconds
     */
    record Survey(List<Workspace> workspaces, Ledger.Entry last, long fingerprint, long now, long uptime) {
        List<Workspace> where(Predicate<Workspace> condition) {
            return workspaces.stream().filter(condition).toList();
        }
    }

    private record Row(String kind, String name, String text, long first, long second, long third) {}

    static Ledger ledgerOf(TableName lockTable) {
        return new Ledger(lockTable.beside(LoadsTable.SCHEMA.holds()));
    }

    /** Creates the ledger if that is allowed, and checks it. */
    static Home open(Server server, TableName lockTable, boolean mayCreate) {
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
        TableShape shape = read(server, ledger).orElseGet(() -> {
            String ddl = LoadsTable.SCHEMA.ddl(ledger.name());
            if (!mayCreate) {
                throw StoreException.refused("Table " + ledger.name()
                        + " does not exist or is hidden from this user, and createTable is false. Create it with: "
                        + ddl);
            }
            server.execute(ddl);
            return read(server, ledger).orElseThrow(() -> elsewhere(server));
        });
        shape.requireColumns(LoadsTable.SCHEMA, List.of());
        LoadsTable.SCHEMA.accept(shape);
        Map<Boolean, Set<String>> byFree = server
                .query(
                        "SELECT toUInt8(readonly = 0 AND min IS NULL AND max IS NULL), name FROM system.settings",
                        row -> Map.entry(row.getInt(1) == 1, row.getString(2)))
                .stream()
                .collect(Collectors.partitioningBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toSet())));
        return new Home(
                server.tuned(requireNonNull(byFree.get(true))),
                lockTable,
                ledger,
                shape.identity(),
                byFree.values().stream().flatMap(Set::stream).collect(Collectors.toSet()));
    }

    private static Optional<TableShape> read(Server server, Ledger ledger) {
        return server
                .query(TableShape.query(ledger.name()), TableShape.reader(ledger.name(), LoadsTable.SCHEMA.user()))
                .stream()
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

    /** In one statement, because most of a statement's cost is fixed. */
    Survey survey(TableName target, String id, Collection<TableName> watched) {
        List<TableName> tables =
                Stream.concat(Stream.of(ledger.name()), watched.stream()).toList();
        List<Row> rows = server.query(
                "SELECT 'workspace', name, comment, toInt64(0), toInt64(0), toInt64(0) "
                        + listing(lockTable, Workspace.prefix(lockTable, target))
                        + " UNION ALL SELECT 'version', outcome, digest, version, rows, 0 "
                        + ledger.versionsOf(target, id)
                        + " UNION ALL SELECT if(database = " + Sql.literal(lockTable.database()) + " AND name = "
                        + Sql.literal(ledger.name().table()) + ", 'ledger', 'table'), name, "
                        + TableShape.IDENTITY + ", " + Shape.FINGERPRINT + ", " + Sql.NOW
                        + ", uptime() FROM system.tables WHERE " + among("name", tables),
                row -> new Row(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getLong(4),
                        row.getLong(5),
                        row.getLong(6)));
        Row own = ofKind("ledger", rows)
                .filter(row -> row.text().equals(identity))
                .findFirst()
                .orElseThrow(() -> elsewhere(server));
        return new Survey(
                Workspace.of(
                        lockTable,
                        ofKind("workspace", rows)
                                .map(row -> new Workspace.Listed(row.name(), row.text()))
                                .toList()),
                ofKind("version", rows)
                        .max(Comparator.comparingLong(Row::first))
                        .map(row ->
                                new Ledger.Entry(row.first(), row.name().equals("loaded"), row.text(), row.second()))
                        .orElse(Ledger.Entry.NONE),
                ofKind("table", rows).mapToLong(Row::first).sum(),
                own.second(),
                own.third());
    }

    private static Stream<Row> ofKind(String kind, List<Row> rows) {
        return rows.stream().filter(row -> row.kind().equals(kind));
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
        return "(SELECT count() >= 0 FROM " + workspace.headTable().sql() + ")";
    }

    /** An SQL condition that fails on any other server. */
    String isThisServer() {
        return "(SELECT throwIf(countIf(" + TableShape.IDENTITY + " = " + Sql.literal(identity)
                + ") = 0, 'Another server answered') = 0 " + ledger.name().catalogRow() + ")";
    }

    /** False if it was not there, as when it has just been committed. */
    boolean drop(TableName table) {
        try {
            server.execute(
                    "DROP TABLE " + table.sql(),
                    known(Map.of(
                            "max_table_size_to_drop",
                            "0",
                            "database_atomic_wait_for_drop_and_detach_synchronously",
                            "0")));
            return true;
        } catch (StoreException e) {
            if (e.code() == Server.NO_SUCH_TABLE) {
                return false;
            }
            throw e;
        }
    }

    /** Views first, since they depend on the tables. */
    void dropOthers(Workspace workspace) {
        workspace.others().stream()
                .sorted(Comparator.reverseOrder())
                .map(workspace::table)
                .forEach(this::drop);
    }

    /** The head goes first: either this or its commit fails. */
    void discardStaged(Workspace workspace) {
        if (drop(workspace.table(Workspace.STAGED))) {
            dropOthers(workspace);
        }
    }

    Map<String, String> known(Map<String, String> wanted) {
        Map<String, String> kept = new HashMap<>(wanted);
        kept.keySet().retainAll(settings);
        return kept;
    }
}
