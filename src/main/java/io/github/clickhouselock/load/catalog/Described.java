package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A table or a view, as {@code system.tables} has it.
 *
 * @param identity stays with it through a {@code RENAME} or an {@code EXCHANGE}. For a load into replicated tables it is the same on
 *     each replica: a replicated table is known by its path in Keeper, and anything else by its name
 * @param engineClause the engine with its arguments, keys and settings
 * @param replicas how many it has; zero unless it is read for a load into replicated tables
 * @param keys with the storage policy, what else two tables must share for parts to pass between them
 * @param modifiedAt in microseconds, to the second
 * @param reader the user who asked
 */
public record Described(
        TableName name,
        String identity,
        String engine,
        String definition,
        String select,
        String partitionKey,
        String keys,
        List<TableName> dependents,
        long fingerprint,
        long modifiedAt,
        String reader,
        String uuid,
        String engineClause,
        int replicas) {
    /** Of a row of {@code system.tables}. It changes with the definition, and when a view is added. */
    public static final String FINGERPRINT =
            "reinterpretAsInt64(cityHash64(toString(uuid), create_table_query, arraySort(dependencies_table)))";

    /** A table of an {@code Ordinary} database has no UUID, and is known by its name. */
    private static final String IDENTITY = "if(empty(uuid), hex(cityHash64(database, name)), toString(uuid))";

    /** Of a row of {@code system.replicas}. */
    public static final String PATH = "hex(cityHash64(zookeeper_name, zookeeper_path))";

    private static final String NAME = ViewQuery.NAME;
    private static final Pattern VIEW = Pattern.compile("CREATE MATERIALIZED VIEW " + NAME + "\\." + NAME
            + "(?: UUID '[^']*')?(?: TO " + NAME + "\\." + NAME + ")?");
    private static final Pattern SECURITY =
            Pattern.compile("(?: DEFINER = " + NAME + ")? SQL SECURITY (DEFINER|NONE) ");
    private static final Pattern FIRST_OR_LAST = Pattern.compile("AggregateFunction\\((any|first_|last_|groupArray)");

    public static Optional<Described> byName(LoadCatalog catalog, TableName name) {
        return read(catalog, name.catalogRow());
    }

    /** Wherever it has been moved from this name. With no identity, whichever table has the name. */
    public static Optional<Described> byIdentity(LoadCatalog catalog, TableName name, String identity) {
        Optional<Described> named = byName(catalog, name);
        if (identity.isEmpty()
                || named.filter(table -> table.identity.equals(identity)).isPresent()) {
            return named;
        }
        return read(
                catalog,
                "FROM system.tables WHERE "
                        + (catalog.isOfReplicas()
                                ? "(database, name) IN (SELECT database, table FROM system.replicas WHERE " + PATH
                                        + " = " + Sql.literal(identity) + ")"
                                : IDENTITY + " = " + Sql.literal(identity)));
    }

    /** The move with its table's present name; empty if that has been dropped. */
    public static Optional<Plan.Move> follow(LoadCatalog catalog, Plan.Move move) {
        Optional<Plan.Move> found =
                byIdentity(catalog, move.into(), move.identity()).map(table -> move.into(table.name()));
        if (found.isEmpty()) {
            requireDropped(catalog, move.into());
        }
        return found;
    }

    /** A table is not listed either while it is detached, or hidden from this user. */
    private static void requireDropped(LoadCatalog catalog, TableName table) {
        Grants.require(catalog, "SELECT, INSERT ON " + table.sql());
        if (byName(catalog, table).isPresent()) {
            return;
        }
        try {
            catalog.server().query("SHOW CREATE TABLE " + table.sql(), row -> true);
        } catch (StoreException e) {
            if (ErrorCodes.NOT_THERE.contains(e.code())) {
                return;
            }
            throw e;
        }
        throw StoreException.unavailable(
                "Table " + table + " is detached, and a load has rows for it. Attach it, or drop it");
    }

    private static Optional<Described> read(LoadCatalog catalog, String from) {
        return catalog
                .server()
                .query(
                        "SELECT database, name, " + IDENTITY
                                + ", engine, create_table_query, as_select, partition_key, concat(sorting_key, ';', primary_key, ';', storage_policy),"
                                + " arrayStringConcat(arrayMap((d, t) -> concat(hex(d), '.', hex(t)), dependencies_database, dependencies_table), '\\n'), "
                                + FINGERPRINT
                                + ", toInt64(metadata_modification_time) * 1000000, currentUser(), toString(uuid), engine_full "
                                + from
                                + " AND " + catalog.isThisServer(),
                        row -> new Described(
                                new TableName(row.getString(1), row.getString(2)),
                                row.getString(3),
                                row.getString(4),
                                row.getString(5),
                                row.getString(6),
                                row.getString(7),
                                row.getString(8),
                                row.getString(9)
                                        .lines()
                                        .map(each -> each.split("\\.", -1))
                                        .map(parts -> new TableName(Sql.fromHex(parts[0]), Sql.fromHex(parts[1])))
                                        .toList(),
                                row.getLong(10),
                                row.getLong(11),
                                row.getString(12),
                                row.getString(13),
                                row.getString(14),
                                0))
                .stream()
                .findFirst()
                .map(table -> catalog.isOfReplicas() ? table.asEveryReplicaKnowsIt(catalog) : table);
    }

    private Described asEveryReplicaKnowsIt(LoadCatalog catalog) {
        if (isDistributed() && !engineClause.contains("', '', '")) {
            return with(DistributedEngine.of(engineClause).identity(), 0);
        }
        if (!isReplicated()) {
            return with(Text.sha256(name.sql()).substring(0, 16), 0);
        }
        return catalog
                .server()
                .query(
                        "SELECT " + PATH + ", toInt64(total_replicas) FROM system.replicas WHERE "
                                + LoadCatalog.among("table", List.of(name)) + " AND " + catalog.isThisServer(),
                        row -> with(row.getString(1), row.getInt(2)))
                .stream()
                .filter(table -> table.replicas > 0)
                .findFirst()
                .orElseThrow(() -> StoreException.unavailable("Table " + name + " cannot reach Keeper on "
                        + catalog.server().describe() + "; see system.replicas"));
    }

    private Described with(String shared, int count) {
        return new Described(
                name,
                shared,
                engine,
                definition,
                select,
                partitionKey,
                keys,
                dependents,
                fingerprint,
                modifiedAt,
                reader,
                uuid,
                engineClause,
                count);
    }

    public boolean isDistributed() {
        return engine.equals(DistributedEngine.NAME);
    }

    public boolean isReplicated() {
        return engine.startsWith("Replicated");
    }

    /** Its engine, whether or not it is replicated. */
    private String family() {
        return engine.replaceFirst("^Replicated", "");
    }

    public TableRef table() {
        return new TableRef(name, identity, keepsRows());
    }

    /** The tables of one load are all replicated, or none is. */
    public boolean canBeStagedIn(LoadCatalog catalog) {
        return !keepsRows()
                || (engine.endsWith("MergeTree")
                        && !engine.startsWith("Shared")
                        && isReplicated() == catalog.isOfReplicas());
    }

    public boolean keepsRows() {
        return !engine.equals("Null");
    }

    /** Whether an insert may store fewer rows than it read. */
    public boolean foldsRows() {
        return keepsRows() && !family().equals("MergeTree");
    }

    /** Whether it matters which of two rows arrived later. */
    public boolean keepsOrder() {
        return family().matches("(Replacing|Collapsing|Coalescing)MergeTree")
                || (foldsRows() && FIRST_OR_LAST.matcher(definition).find());
    }

    /** Whether parts can pass between the two. */
    public boolean isBuiltLike(Described other) {
        return elements().equals(other.elements())
                && partitionKey.equals(other.partitionKey)
                && keys.equals(other.keys);
    }

    /** Its columns, indexes, projections and constraints. */
    private String elements() {
        int start = definition.indexOf(" (`");
        return definition.substring(start, definition.indexOf(") ENGINE = " + engine, start));
    }

    /** Where a materialized view writes. Only recent servers have a column for that. */
    public Optional<TableName> into() {
        Matcher view = VIEW.matcher(definition);
        if (!view.lookingAt()) {
            return Optional.empty();
        }
        return Optional.of(
                view.group(3) != null
                        ? new TableName(ViewQuery.plain(view.group(3)), ViewQuery.plain(view.group(4)))
                        : new TableName(
                                name.database(),
                                uuid.matches(".*[^0-].*") ? ".inner_id." + uuid : ".inner." + name.table()));
    }

    /** Whether a view's query runs with other rights and row policies than those of the user who inserts. */
    public boolean runsAsAnother() {
        Matcher security = SECURITY.matcher(definition);
        return security.find()
                && (security.group(1) == null
                        || !ViewQuery.plain(security.group(1)).equals(reader));
    }
}
