package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.ClaimInfo;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * The newest row of each slot of one name.
 *
 * @param now the server's clock at about the time of the read. It may be later than the rows, so it guides waiting and
 *     reporting, and never decides who may enter
 */
public record Snapshot(Map<String, Row> slots, long now) {
    public static Snapshot of(Collection<Row> rows, long now) {
        Comparator<Row> age = Comparator.comparingLong(Row::version).thenComparingLong(Row::lockedAt);
        Map<String, Row> newest = new LinkedHashMap<>();
        rows.forEach(row -> newest.merge(row.slot(), row, BinaryOperator.maxBy(age)));
        return new Snapshot(newest, now);
    }

    Stream<Row> rows() {
        return slots.values().stream();
    }

    Stream<Row> rivalsOf(Row mine) {
        return rows().filter(row -> !row.slot().equals(mine.slot()));
    }

    List<ClaimInfo> entries(List<Row> rows) {
        return rows.stream().map(row -> row.toInfo(now)).toList();
    }
}
