package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Reads the parts of a committed load's tables, from which {@link Findings} are made. */
record Parts(Home home, Workspace workspace) {
    /** A condition for {@code system.parts}. A patch holds changes to rows, and none of its own. */
    static final String LIVE = "active AND rows > 0 AND NOT startsWith(partition_id, 'patch-')";
    /** No partition has this id. */
    static final String NO_PARTITION = "none";

    private static final long SECOND = TimeUnit.SECONDS.toMicros(1);

    /** {@code moves} name their tables as those are called now. */
    Findings findings(List<Plan.Move> moves, Set<TableName> existing) {
        if (mayHaveRestarted()) {
            moves.stream().map(Plan.Move::into).filter(existing::contains).forEach(this::awaitReplacedParts);
        }
        List<List<Part>> staged = new ArrayList<>();
        List<List<Part>> landed = new ArrayList<>();
        for (Plan.Move move : moves) {
            staged.add(read(workspace.source(move.source()), "active"));
            landed.add(existing.contains(move.into()) ? read(move.into(), relevantTo(move)) : List.of());
        }
        // Asked afterwards, so that it also knows of a restart just before the parts were read.
        boolean restarted = mayHaveRestarted();
        List<Findings.Look> looks = IntStream.range(0, moves.size())
                .mapToObj(i -> new Findings.Look(
                        withSurplus(moves.get(i), landed.get(i)), staged.get(i), landed.get(i), restarted))
                .toList();
        return Findings.of(looks);
    }

    private boolean mayHaveRestarted() {
        Home.Clock clock = home.clock(workspace);
        return Decisions.mayHaveRestarted(workspace.plan().remainder(), clock.now(), clock.uptime());
    }

    // A server lists its replaced parts only some time after its start. This waits for that, and needs no further
    // grant.
    private void awaitReplacedParts(TableName table) {
        home.server().execute("ALTER TABLE " + table.sql() + " ATTACH PARTITION ID " + Sql.literal(NO_PARTITION));
    }

    private String relevantTo(Plan.Move move) {
        return !move.appends() && workspace.load().mode() == LoadMode.REPLACE_TABLE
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

    /** A label of format 1 does not list the partitions that a replacement of the whole table must empty. */
    private Plan.Move withSurplus(Plan.Move move, List<Part> table) {
        Plan.Doubt doubt = workspace.plan().doubt();
        if (workspace.load().mode() != LoadMode.REPLACE_TABLE
                || !move.identity().isEmpty()
                || (doubt != null && !doubt.undecided().isEmpty())) {
            return move;
        }
        long surelyOlder = LongStream.concat(
                        move.partitions().values().stream().mapToLong(Plan.Mark::highestBlock),
                        table.stream()
                                .filter(part -> part.modifiedAt() + SECOND
                                        < workspace.plan().remainder().markedAt())
                                .mapToLong(part -> Math.max(part.lastBlock(), part.version())))
                .max()
                .orElseThrow();
        NavigableMap<String, Plan.Mark> marks = new TreeMap<>(move.partitions());
        table.stream()
                .filter(Part::hasLiveRows)
                .forEach(part -> marks.putIfAbsent(part.partition(), new Plan.Mark(0, part.rows(), surelyOlder)));
        return new Plan.Move(move.appends(), move.source(), move.into(), move.identity(), move.views(), marks);
    }

    private List<Part> read(TableName table, String condition) {
        return home.server()
                .query(
                        "SELECT replaceRegexpOne(partition_id, '^patch-[0-9a-f]+-', ''), name, toInt64(rows), min_block_number, max_block_number,"
                                + " toInt64(data_version), level, if(empty(uuid), '', toString(uuid)), hash_of_all_files, active,"
                                + " toInt64(modification_time) * " + SECOND + " FROM system.parts WHERE "
                                + Home.among("table", List.of(table)) + " AND " + condition + " AND "
                                + Home.stillHas(workspace),
                        row -> new Part(
                                row.getString(1),
                                row.getString(2),
                                row.getLong(3),
                                row.getLong(4),
                                row.getLong(5),
                                row.getLong(6),
                                row.getInt(7),
                                row.getString(8),
                                row.getString(9),
                                row.getInt(10) == 1,
                                row.getLong(11)));
    }

    /** Whether parts that this move has replaced are still on the disk. */
    boolean hasReplacedOnes(Plan.Move move) {
        Map<String, List<Part>> old = read(move.into(), "rows > 0 AND " + relevantTo(move)).stream()
                .filter(part -> move.partitions().containsKey(part.partition())
                        && part.firstBlock()
                                <= requireNonNull(move.partitions().get(part.partition()))
                                        .highestBlock())
                .collect(Collectors.groupingBy(Part::partition));
        return old.values().stream().anyMatch(parts -> parts.stream().noneMatch(Part::active));
    }

    /** The staged parts of a move, by the names that an operator gives them. */
    Map<String, Part> staged(Plan.Move move) {
        return read(workspace.source(move.source()), LIVE).stream()
                .collect(Collectors.toMap(part -> Findings.nameOf(move.source(), part), part -> part));
    }

    void dropStaged(int source, Collection<Part> parts) {
        if (!parts.isEmpty()) {
            home.server()
                    .execute(
                            "ALTER TABLE " + workspace.source(source).sql()
                                    + parts.stream()
                                            .map(part -> " DROP PART " + Sql.literal(part.name()))
                                            .collect(Collectors.joining(",")),
                            home.server().abilities().allowed(Map.of("max_partition_size_to_drop", "0")));
        }
    }
}
