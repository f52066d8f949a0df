package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A move with the parts of its two tables.
 *
 * @param move it names its table as that is called now
 * @param table those that are relevant, also if they have been replaced; null if the table has been dropped
 * @param restarted whether the server may have stopped since the move was marked
 * @param trail null unless the table is replicated
 */
public record Look(
        Plan.Move move,
        List<Part> staged,
        @Nullable List<Part> table,
        boolean restarted,
        @Nullable Trail trail) {
    /**
     * What Keeper and this replica know of a move.
     *
     * @param standings by partition
     * @param hasLostParts whether ClickHouse has declared any of the table's parts lost since the marks
     * @param isBehind whether the replica has yet to attach or recover some parts, which could be the load's
     * @param remembersAttached whether the table would for certain skip a part that it has attached since the marks
     */
    public record Trail(
            Map<String, Progress.Standing> standings,
            boolean hasLostParts,
            boolean isBehind,
            boolean remembersAttached) {}

    public Look(Plan.Move move, List<Part> staged, @Nullable List<Part> table, boolean restarted) {
        this(move, staged, table, restarted, null);
    }

    Evidence of(String partition) {
        return new Evidence(
                partition,
                requireNonNull(move.partitions().get(partition)),
                staged.stream()
                        .filter(part -> part.hasLiveRows() && part.partition().equals(partition))
                        .toList(),
                requireNonNullElse(table, List.of()),
                restarted);
    }
}
