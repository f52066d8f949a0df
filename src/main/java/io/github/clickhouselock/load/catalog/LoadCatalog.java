package io.github.clickhouselock.load.catalog;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.LoadsTable;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.TableShape;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One server, with the ledger and the workspaces of its loads. Behind a balancer another server could answer, so every read
 * that a decision rests on names something that only this one has.
 *
 * @param identity the ledger's UUID, and the server's
 * @param shard empty, unless it has one shard's shares of loads in place of whole ones
 */
public record LoadCatalog(Server server, TableName lockTable, Ledger ledger, String identity, Kind kind, String shard) {
    public static final String SHARE_KEY = "#share ";

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final String TABLES = "system.tables WHERE database = ";

    /** Which tables it loads, and for replicated ones, the engine of the lock table's database. */
    public enum Kind {
        ONE_SERVER,
        ATOMIC_DATABASE,
        REPLICATED_DATABASE
    }

    public static Ledger ledgerOf(TableName lockTable) {
        return new Ledger(lockTable.beside(LoadsTable.SCHEMA.holds()));
    }

    /** For tables that are not replicated. It creates the ledger if that is allowed, and checks it. */
    public static LoadCatalog open(Server server, TableName lockTable, boolean mayCreate) {
        requireDatabase(server, lockTable, List.of("Atomic"));
        Ledger ledger = ledgerOf(lockTable);
        String identity =
                open(server, ledger.name(), LoadsTable.SCHEMA, mayCreate).identity();
        return new LoadCatalog(server, lockTable, ledger, identity, Kind.ONE_SERVER, "");
    }

    /** Returns the engine of the lock table's database, unless that or the server's version rules loads out. */
    public static String requireDatabase(Server server, TableName lockTable, List<String> engines) {
        if (!server.abilities().isAtLeast(25, 1)) {
            throw StoreException.refused(
                    server.describe() + " is version " + server.abilities().version()
                            + ", which cannot guard the statement that publishes a load. Upgrade it to 25.8 or later");
        }
        String engine = server
                .query(
                        "SELECT engine FROM system.databases WHERE name = " + Sql.literal(lockTable.database()),
                        row -> row.getString(1))
                .stream()
                .findFirst()
                .orElse("Atomic");
        if (!engines.contains(engine)) {
            throw StoreException.refused("Database " + Text.quote(lockTable.database()) + " is " + engine
                    + ", and the tables of this load need an " + String.join(" or ", engines)
                    + " one. Create one, and name it in serverUrl");
        }
        return engine;
    }

    public LoadCatalog ofShard(String id) {
        return new LoadCatalog(server, lockTable, ledger, identity, kind, id);
    }

    /** That of the workspaces which it makes. */
    public Workspace.Kind workspaceKind() {
        if (shard.isEmpty()) {
            return isOfReplicas() ? Workspace.Kind.REPLICAS : Workspace.Kind.ONE_SERVER;
        }
        return isOfReplicas() ? Workspace.Kind.SHARE_OF_REPLICAS : Workspace.Kind.SHARE_OF_ONE_SERVER;
    }

    /** What comes before a workspace's name in the key of its head. The shares of one load all have one name. */
    public String keyPrefix() {
        return shard.isEmpty() ? "" : SHARE_KEY + shard + " ";
    }

    public TableName rejects() {
        return lockTable.beside(RejectsTable.SCHEMA.holds());
    }

    public boolean isOfReplicas() {
        return kind != Kind.ONE_SERVER;
    }

    /** The table in Keeper that has the heads of loads into replicated tables. */
    public static TableName commitsOf(TableName lockTable) {
        return lockTable.beside("commits");
    }

    public static TableShape open(Server server, TableName table, SideSchema schema, boolean mayCreate) {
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
                        + " has another ledger of loads than a moment ago. If several servers answer at this address, name each by its own in serverUrl, or name one server");
    }

    public Workspace fresh(Load load) {
        return Workspace.fresh(lockTable, load, RANDOM.nextLong(), workspaceKind());
    }

    /** The workspaces of every target, and whether more heads may be in Keeper. */
    public record Listing(List<Workspace> workspaces, boolean hasCommits) {}

    public static Listing list(Server server, TableName lockTable) {
        String commits = commitsOf(lockTable).table();
        List<Workspace.Listed> tables = server.query(
                "SELECT name, comment FROM " + TABLES + Sql.literal(lockTable.database()) + " AND (startsWith(name, "
                        + Sql.literal(Workspace.prefix(lockTable)) + ") OR name = " + Sql.literal(commits) + ")",
                row -> new Workspace.Listed(row.getString(1), row.getString(2)));
        return new Listing(
                Workspace.of(lockTable, tables),
                tables.stream().anyMatch(table -> table.name().equals(commits)));
    }

    private static String listing(TableName lockTable, String prefix) {
        return "FROM " + TABLES + Sql.literal(lockTable.database()) + " AND startsWith(name, " + Sql.literal(prefix)
                + ")";
    }

    /** An SQL value: how many of a target's loads are committed. */
    public String committedCount(TableName target) {
        return "(SELECT count() " + listing(lockTable, Workspace.prefix(lockTable, target))
                + " AND match(name, '_committed[0-9a-f]+$') AND startsWith(comment, 'clickhouse-lock load, format 1'))";
    }

    /** In one statement, because most of a statement's cost is fixed. The other rows borrow the shape of the ledger's. */
    public Survey survey(Question question) {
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
        Ledger.Extract extract = new Ledger.Extract(question, rows.getOrDefault("entry", List.of()));
        return new Survey(
                question,
                Workspace.of(
                                lockTable,
                                rows.getOrDefault("workspace", List.of()).stream()
                                        .map(row -> new Workspace.Listed(row.id(), row.reason()))
                                        .toList())
                        .stream()
                        .filter(workspace ->
                                workspace.isOnReplicas() == isOfReplicas() && workspace.isShare() != shard.isEmpty())
                        .toList(),
                extract.entries(),
                extract.bindingOfName(),
                extract.bindingOfTable(),
                rows.getOrDefault("watched", List.of()).stream()
                        .mapToLong(Ledger.Row::version)
                        .sum(),
                new ServerClock(own.rows(), own.bytes()));
    }

    /** As a survey that watches them has it. */
    public long fingerprintOf(Collection<TableName> tables) {
        return server.query(
                        "SELECT sum(" + Described.FINGERPRINT + ") FROM system.tables WHERE " + among("name", tables)
                                + " AND " + isThisServer(),
                        row -> row.getLong(1))
                .get(0);
    }

    public ServerClock clock(Workspace workspace) {
        return server.query(
                        "SELECT " + Sql.NOW + ", toInt64(uptime()) WHERE " + stillHas(workspace),
                        row -> new ServerClock(row.getLong(1), row.getLong(2)))
                .get(0);
    }

    /** Whether a statement that could change the workspace, or publish from it, is running. */
    public boolean isBusyWith(Workspace workspace) {
        // In hex, or this statement would find itself.
        return !server.query(
                        "SELECT 1 FROM system.processes WHERE position(query, "
                                + Sql.hex(
                                        Sql.identifier(workspace.stem().table()).replace("`", ""))
                                + ") > 0 AND query_kind NOT IN ('Select', 'Drop') AND " + stillHas(workspace),
                        row -> true)
                .isEmpty();
    }

    /** The user's own setting wins. The server's may be hidden, and is then taken to be the default. */
    public long dropLimit() {
        String own = "SELECT toInt64(value) FROM system.settings WHERE name = 'max_partition_size_to_drop'";
        List<Long> limits;
        try {
            limits = server.query(
                    "SELECT ifNull((" + own
                            + " AND changed), toInt64(value)) FROM system.server_settings WHERE name = 'max_partition_size_to_drop'",
                    row -> row.getLong(1));
        } catch (StoreException e) {
            if (e.retryable()) {
                throw e;
            }
            limits = server.query(own, row -> row.getLong(1));
        }
        return limits.stream().findFirst().orElse(0L);
    }

    /** A condition for a system table. Its first two parts spare the server a look at every table. */
    public static String among(String tableColumn, Collection<TableName> tables) {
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
    public String stillHas(Workspace workspace) {
        if (!isOfReplicas()) {
            return exists(workspace.headTable());
        }
        return isThisServer() + " AND " + hasRow(workspace, "head = " + Sql.literal(requireNonNull(workspace.head())));
    }

    /** An SQL condition that is true, and fails unless the workspace's row in Keeper is like this. */
    public String hasRow(Workspace workspace, String condition) {
        return "(SELECT throwIf(countIf(" + condition + ") = 0, 'Another node has taken over the load') = 0 FROM "
                + commitsOf(lockTable).sql() + " WHERE key = "
                + Sql.literal(keyPrefix() + workspace.stem().table()) + ")";
    }

    /** An SQL condition that is true, and fails without this table. After a restart it waits until the table is loaded. */
    public String exists(TableName table) {
        return "(SELECT count() >= 0 FROM " + table.sql() + " WHERE 0)"
                + (isOfReplicas() ? " AND " + isThisServer() : "");
    }

    /** An SQL condition that fails on any other server. */
    public String isThisServer() {
        return isOfReplicas()
                ? isServer(serverUuid())
                : "(SELECT throwIf(countIf(" + TableShape.IDENTITY + " = " + Sql.literal(identity)
                        + ") = 0, 'Another server answered') = 0 "
                        + ledger.name().catalogRow() + ")";
    }

    public String serverUuid() {
        return identity.substring(identity.indexOf('/') + 1);
    }

    public static String isServer(String uuid) {
        return "(SELECT throwIf(toString(serverUUID()) != " + Sql.literal(uuid)
                + ", 'Another server answered. Name each replica by its own address in serverUrl') = 0)";
    }

    /**
     * False if it was not there, as when it has just been committed.
     *
     * @param atOnce whether to free its space now, and not some minutes later
     */
    public boolean drop(TableName table, boolean atOnce) {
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
            if (e.code() == ErrorCodes.NO_SUCH_TABLE) {
                return false;
            }
            throw e;
        }
    }

    /** Views first, since they depend on the tables. */
    public void dropAll(Workspace workspace, List<String> roles, boolean atOnce) {
        roles.stream().sorted(Comparator.reverseOrder()).forEach(role -> drop(workspace.table(role), atOnce));
    }
}
