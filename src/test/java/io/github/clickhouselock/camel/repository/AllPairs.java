package io.github.clickhouselock.camel.repository;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A short table in which every two values of different columns occur together. */
final class AllPairs {
    private static final int CANDIDATES = 200;

    private AllPairs() {}

    static List<List<Object>> of(List<List<?>> columns, long seed) {
        Random random = new Random(seed);
        int pairs = 0;
        for (int a = 0; a < columns.size(); a++) {
            for (int b = 0; b < a; b++) {
                pairs += columns.get(a).size() * columns.get(b).size();
            }
        }
        Set<List<Object>> covered = new HashSet<>();
        List<List<Object>> rows = new ArrayList<>();
        while (covered.size() < pairs) {
            List<Object> best = Stream.generate(() -> columns.stream()
                            .<Object>map(values -> values.get(random.nextInt(values.size())))
                            .toList())
                    .limit(CANDIDATES)
                    .max(Comparator.comparingLong(row ->
                            pairsOf(row).filter(pair -> !covered.contains(pair)).count()))
                    .orElseThrow();
            if (covered.addAll(pairsOf(best).toList())) {
                rows.add(best);
            }
        }
        return rows;
    }

    private static Stream<List<Object>> pairsOf(List<Object> row) {
        return IntStream.range(0, row.size())
                .boxed()
                .flatMap(a -> IntStream.range(0, a).mapToObj(b -> List.of(a, row.get(a), b, row.get(b))));
    }
}
