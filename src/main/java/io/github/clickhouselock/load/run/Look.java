package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A move with the parts of its two tables.
 *
 * @param move it names its table as that is called now
 * @param table those that are relevant, also if they have been replaced; null if the table has been dropped
 * @param restarted whether the server may have stopped since the move was marked
 */
public record Look(
        Plan.Move move, List<Part> staged, @Nullable List<Part> table, boolean restarted) {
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
