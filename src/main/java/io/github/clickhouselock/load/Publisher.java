package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The statements that commit a load and put it into its tables, under the table's lock. */
record Publisher(Home home, TableLock lock) {
    private static final Duration LONGEST_REMOVAL = Duration.ofSeconds(30);
    /** Drops nothing, but has the server remove the table's replaced parts from its disk. */
    private static final String REMOVE_REPLACED = "DROP PARTITION ID " + Sql.literal(Parts.NO_PARTITION);

    static Map<String, String> settings(Home home) {
        return home.server().abilities().known(Map.of("max_parts_to_move", "1000000", "max_threads", "1"));
    }

    static String move(TableName from, Collection<String> partitions, TableName into) {
        return partitions.stream()
                .map(id -> " MOVE PARTITION ID " + Sql.literal(id) + " TO TABLE " + into.sql())
                .collect(Collectors.joining(",", "ALTER TABLE " + from.sql(), ""));
    }

    /** After this, any holder of the table's lock finishes the load. It fails if one has dropped the staged head. */
    Workspace commit(Workspace planned) {
        store(planned);
        // The plan was stored under the lock, so a later holder sees either it or the commit.
        lock.requireValid();
        return rename(planned);
    }

    /** In the form and with the settings of a publish, so that a profile which forbids those fails before the commit. */
    void store(Workspace workspace) {
        guarded(
                "1",
                "ALTER TABLE " + workspace.headTable().sql() + " MODIFY COMMENT "
                        + Sql.literal(workspace.label().text()));
    }

    Workspace rename(Workspace workspace) {
        Workspace renamed = workspace.committedAnew();
        home.server()
                .execute("RENAME TABLE " + workspace.headTable().sql() + " TO "
                        + renamed.headTable().sql());
        return renamed;
    }

    /** Publishes all of the plan, provided that its tables are as {@code isUnchanged} requires, and ends the load. {@code target} may have been renamed. */
    void publish(Workspace workspace, TableName target, String isUnchanged) throws InterruptedException {
        for (Plan.Move move : workspace.plan().moves()) {
            TableName source = workspace.source(move.source());
            guarded(
                    Home.stillHas(workspace) + " AND " + isUnchanged,
                    move.appends() ? move(source, move.partitions().keySet(), move.into()) : replacement(source, move));
        }
        makeReplacementLast(workspace, workspace.plan().moves());
        recordLoaded(workspace, verify(workspace, target));
    }

    private String replacement(TableName source, Plan.Move move) {
        return Stream.concat(
                        move.partitions().entrySet().stream()
                                .sorted(Comparator.comparing(
                                        each -> each.getValue().stagedRows() == 0))
                                .map(each -> each.getValue().stagedRows() == 0
                                        ? "DROP PARTITION ID " + Sql.literal(each.getKey())
                                        : "REPLACE PARTITION ID " + Sql.literal(each.getKey()) + " FROM "
                                                + source.sql()),
                        replacedPartsReturn() ? Stream.of(REMOVE_REPLACED) : Stream.empty())
                .collect(Collectors.joining(", ", "ALTER TABLE " + move.into().sql() + " ", ""));
    }

    /**
     * An {@code ALTER} takes no condition. With one thread, the server runs joined statements in turn and stops at a failure,
     * and {@code KILL … TEST} is one that evaluates a condition and does nothing else.
     */
    private void guarded(String condition, String statement) {
        lock.execute(
                home.server(),
                guard -> "KILL QUERY WHERE NOT (" + guard + " AND " + condition + ") TEST PARALLEL WITH " + statement,
                settings(home));
    }

    /** Whether a restart brings back the replaced parts that are still on the disk. */
    private boolean replacedPartsReturn() {
        return !home.server().abilities().isAtLeast(26, 6);
    }

    /** A query that began before the replacement keeps the old parts on the disk until it ends. */
    void makeReplacementLast(Workspace workspace, List<Plan.Move> moves) throws InterruptedException {
        if (!replacedPartsReturn()) {
            return;
        }
        for (Plan.Move move : moves.stream().filter(each -> !each.appends()).toList()) {
            Polling.until(
                    LONGEST_REMOVAL,
                    "A query still reads the parts that the " + workspace.load().describe()
                            + " has replaced, and a restart would bring them back; see system.processes",
                    () -> {
                        boolean areGone = !new Parts(home, workspace).hasReplacedOnes(move);
                        if (!areGone) {
                            home.server().execute("ALTER TABLE " + move.into().sql() + " " + REMOVE_REPLACED);
                        }
                        return areGone;
                    });
        }
    }

    /** Returns what the target has now. */
    private Contents verify(Workspace workspace, TableName target) {
        Load load = workspace.load();
        List<Plan.Move> moves = workspace.plan().moves();
        Function<TableName, Contents> contents = Contents.read(
                home.server(),
                Stream.concat(
                                Stream.of(target),
                                moves.stream().flatMap(move -> Stream.of(move.into(), workspace.source(move.source()))))
                        .toList(),
                Home.stillHas(workspace));
        for (Plan.Move move : moves) {
            if (!Decisions.isPublished(
                    move, contents.apply(workspace.source(move.source())), contents.apply(move.into()))) {
                throw StoreException.unavailable(
                        "Table " + move.into() + " does not show all of the " + load.describe() + " after its publish");
            }
        }
        return contents.apply(target);
    }

    /** Writes the ledger, and only then drops the tables. */
    private void recordLoaded(Workspace workspace, Contents target) {
        write(
                Home.stillHas(workspace),
                home.ledger().loaded(workspace.load(), workspace.plan(), target.highestBlock()));
        drop(workspace);
    }

    void recordDiscarded(Workspace workspace) {
        write(Home.stillHas(workspace), home.ledger().discarded(workspace.load(), workspace.plan()));
        drop(workspace);
    }

    /** A change to the ledger that is not part of a load. */
    void write(Ledger.Change change) {
        write(home.isThisServer(), change);
    }

    private void write(String condition, Ledger.Change change) {
        lock.execute(home.server(), guard -> change.where(guard + " AND " + condition), Map.of());
    }

    /** Once the ledger has the last word. The head goes last, so that the next holder finds what is left. */
    void drop(Workspace workspace) {
        home.dropAll(workspace, workspace.others(), false);
        home.drop(workspace.headTable(), false);
    }
}
