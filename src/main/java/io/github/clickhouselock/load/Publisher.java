package io.github.clickhouselock.load;

import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The statements that commit a load and put it into its tables, under the table's lock. */
record Publisher(Home home, TableLock lock) {
    private static final Map<String, String> ANY_NUMBER_OF_PARTS = Map.of("max_parts_to_move", "1000000");

    /** After this, any holder of the table's lock finishes the load. It fails if one has dropped the staged head. */
    Workspace commit(Workspace planned) {
        store(planned);
        // The plan was stored under the lock, so a later holder sees either it or the commit.
        lock.requireValid();
        return rename(planned);
    }

    void store(Workspace workspace) {
        home.server()
                .execute("ALTER TABLE " + workspace.headTable().sql() + " MODIFY COMMENT "
                        + Sql.literal(workspace.label().text()));
    }

    Workspace rename(Workspace workspace) {
        Workspace renamed = workspace.committedAnew();
        home.server()
                .execute("RENAME TABLE " + workspace.headTable().sql() + " TO "
                        + renamed.headTable().sql());
        return renamed;
    }

    /** Of these partitions, which must all be staged still. */
    void publish(Workspace workspace, Plan.Move move, Collection<String> partitions) {
        if (partitions.isEmpty()) {
            return;
        }
        TableName source = workspace.source(move.source());
        boolean appends = workspace.load().mode() == LoadMode.APPEND;
        String form = appends ? "MOVE PARTITION %s TO TABLE " : "REPLACE PARTITION %s FROM ";
        String other = (appends ? move.into() : source).sql();
        List<String> ids = List.copyOf(partitions);
        String rest = Stream.concat(
                        ids.stream().skip(1).map(id -> form.formatted("ID " + Sql.literal(id)) + other),
                        surplus(workspace, move).stream().map(id -> "DROP PARTITION ID " + Sql.literal(id)))
                .map(command -> ", " + command)
                .collect(Collectors.joining());
        lock.execute(
                home.server(),
                guard -> "ALTER TABLE " + (appends ? source : move.into()).sql() + " "
                        + form.formatted(guarded(
                                source, move.keyLength(), ids.get(0), guard + " AND " + Home.stillHas(workspace)))
                        + other + rest,
                appends ? home.known(ANY_NUMBER_OF_PARTS) : Map.of());
    }

    /** The target's partitions that a replacement of the whole table has no rows for. */
    private List<String> surplus(Workspace workspace, Plan.Move move) {
        if (workspace.load().mode() != LoadMode.REPLACE_TABLE) {
            return List.of();
        }
        return home
                .server()
                .query(
                        "SELECT DISTINCT partition_id FROM system.parts WHERE "
                                + Home.among("table", List.of(move.into())) + " AND active AND rows > 0 AND "
                                + Home.stillHas(workspace),
                        row -> row.getString(1))
                .stream()
                .filter(id -> !move.partitions().containsKey(id))
                .toList();
    }

    /** A partition's id takes no condition, but its value does, and one that fails stops the whole statement. */
    private static String guarded(TableName source, int keyLength, String id, String condition) {
        if (keyLength == 0) {
            return "CAST(tuple(), assumeNotNull((SELECT 'Tuple()' WHERE " + condition + ")))";
        }
        return IntStream.rangeClosed(1, keyLength)
                .mapToObj(element ->
                        "(SELECT _partition_value." + element + " FROM " + source.sql() + " WHERE _partition_id = "
                                + Sql.literal(id) + (element == 1 ? " AND " + condition : "") + " LIMIT 1)")
                .collect(Collectors.joining(", ", "tuple(", ")"));
    }

    /** Writes the ledger, and only then drops the tables. */
    void recordLoaded(Workspace workspace) {
        lock.execute(
                home.server(),
                guard -> home.ledger()
                        .loaded(workspace.load(), workspace.plan(), guard + " AND " + Home.stillHas(workspace)),
                Map.of());
        drop(workspace);
    }

    void recordForgotten(Load load, long version) {
        lock.execute(
                home.server(),
                guard -> home.ledger().forgotten(load, version, guard + " AND " + home.isThisServer()),
                Map.of());
    }

    /** Once the ledger has the last word. The head goes last, so that the next holder finds what is left. */
    void drop(Workspace workspace) {
        home.dropOthers(workspace);
        home.drop(workspace.headTable());
    }
}
