package io.github.clickhouselock.load.local;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TableParts;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Reads the parts of a committed load's tables on one server. */
record LocalParts(LoadCatalog catalog, Workspace workspace) {
    /** No partition has this id. */
    private static final String NO_PARTITION = "none";

    /** Drops nothing, but has the server remove the table's replaced parts from its disk. */
    static final String REMOVE_REPLACED = "DROP PARTITION ID " + Sql.literal(NO_PARTITION);

    private static final long SECOND = TimeUnit.SECONDS.toMicros(1);

    /** {@code existing} are those of the moves whose tables have not been dropped. */
    List<Look> looks(List<Plan.Move> moves, List<Plan.Move> existing) {
        if (mayHaveRestarted()) {
            existing.forEach(move -> awaitReplacedParts(move.into()));
        }
        List<Look> looks = new ArrayList<>();
        for (Plan.Move move : moves) {
            List<Part> staged = read(workspace.source(move.source()), "active");
            List<Part> table = existing.contains(move) ? read(move.into(), relevantTo(move)) : null;
            looks.add(new Look(table == null ? move : withSurplus(move, table), staged, table, false));
        }
        // Asked afterwards, so that it also knows of a restart just before the parts were read.
        boolean restarted = mayHaveRestarted();
        return looks.stream()
                .map(look -> new Look(look.move(), look.staged(), look.table(), restarted))
                .toList();
    }

    private boolean mayHaveRestarted() {
        return catalog.clock(workspace)
                .mayHaveRestartedSince(workspace.plan().remainder().markedAt());
    }

    // A server lists its replaced parts only some time after its start. This waits for that, and needs no further
    // grant.
    private void awaitReplacedParts(TableName table) {
        catalog.server().execute("ALTER TABLE " + table.sql() + " ATTACH PARTITION ID " + Sql.literal(NO_PARTITION));
    }

    private String relevantTo(Plan.Move move) {
        return !move.appends() && workspace.load().mode() == Mode.REPLACE_TABLE
                ? "1"
                : "(partition_id IN " + Sql.literals(move.partitions().keySet())
                        + " OR greatest(max_block_number, toInt64(data_version)) > " + lowestMark(move) + ")";
    }

    private static long lowestMark(Plan.Move move) {
        return move.partitions().values().stream()
                .mapToLong(Plan.Mark::highestBlock)
                .min()
                .orElseThrow();
    }

    /** A manifest of format 1 does not list the partitions that a replacement of the whole table must empty. */
    private Plan.Move withSurplus(Plan.Move move, List<Part> table) {
        Plan.Doubt doubt = workspace.plan().doubt();
        if (workspace.load().mode() != Mode.REPLACE_TABLE
                || !move.identity().isEmpty()
                || (doubt != null && !doubt.undecided().isEmpty())) {
            return move;
        }
        long surelyOlder = LongStream.concat(
                        move.partitions().values().stream().mapToLong(Plan.Mark::highestBlock),
                        table.stream()
                                .filter(part -> part.modifiedAt() + SECOND
                                        < workspace
                                                .plan()
                                                .remainder()
                                                .markedAt()
                                                .now())
                                .mapToLong(part -> Math.max(part.lastBlock(), part.version())))
                .max()
                .orElseThrow();
        NavigableMap<String, Plan.Mark> marks = new TreeMap<>(move.partitions());
        table.stream()
                .filter(Part::hasLiveRows)
                .forEach(part -> marks.putIfAbsent(part.partition(), new Plan.Mark(0, part.rows(), surelyOlder)));
        return new Plan.Move(move.appends(), move.source(), move.into(), move.identity(), move.views(), marks, null);
    }

    private List<Part> read(TableName table, String condition) {
        return new TableParts(catalog).parts(table, condition + " AND " + catalog.stillHas(workspace));
    }

    /** True if the parts that this move has replaced are gone from the disk. Otherwise it asks for their removal. */
    boolean removeReplaced(Plan.Move move) {
        Map<String, List<Part>> old = read(move.into(), "rows > 0 AND " + relevantTo(move)).stream()
                .filter(part -> move.partitions().containsKey(part.partition())
                        && part.firstBlock()
                                <= requireNonNull(move.partitions().get(part.partition()))
                                        .highestBlock())
                .collect(Collectors.groupingBy(Part::partition));
        boolean areGone = old.values().stream().allMatch(parts -> parts.stream().anyMatch(Part::active));
        if (!areGone) {
            catalog.server().execute("ALTER TABLE " + move.into().sql() + " " + REMOVE_REPLACED);
        }
        return areGone;
    }
}
