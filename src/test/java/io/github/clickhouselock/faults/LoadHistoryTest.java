package io.github.clickhouselock.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.faults.LoadEvent.Outcome;
import io.github.clickhouselock.faults.Violation.Kind;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LoadHistoryTest {
    private static final Map<Integer, List<Integer>> WHOLE = Map.of(0, List.of(0, 1, 2, 3, 4, 5));
    private static final List<LoadEvent> ACKNOWLEDGED = List.of(new LoadEvent(0, Outcome.SKIPPED));

    private static List<Kind> kinds(LoadHistory history) {
        return history.violations().stream().map(Violation::kind).distinct().toList();
    }

    private static List<Kind> judge(
            List<LoadEvent> events, Map<Integer, List<Integer>> table, Map<Integer, List<Integer>> view) {
        return kinds(new LoadHistory(
                1, events, Map.of("table", table, "view", view), Map.of(), false, List.of(), List.of()));
    }

    private static List<Kind> judgeExact(Map<Integer, String> doubts, boolean killed, List<String> leftovers) {
        return kinds(new LoadHistory(1, ACKNOWLEDGED, Map.of("table", WHOLE), doubts, killed, leftovers, List.of()));
    }

    @Test
    void eachRowMustBeInTheTableAndInTheViewOnce() {
        assertThat(judge(ACKNOWLEDGED, WHOLE, WHOLE)).isEmpty();
        assertThat(judge(ACKNOWLEDGED, WHOLE, Map.of(0, List.of(0, 0, 1, 2, 3, 4))))
                .containsExactly(Kind.LOAD_DOUBLED);
        assertThat(judge(ACKNOWLEDGED, WHOLE, Map.of())).containsExactly(Kind.LOAD_PARTIAL);
        assertThat(judge(ACKNOWLEDGED, Map.of(), Map.of())).containsExactly(Kind.LOAD_LOST);
    }

    @Test
    void aFileThatWasNeverAcknowledgedIsUnfinishedAndMayNotBeInByHalves() {
        List<LoadEvent> failed = List.of(new LoadEvent(0, Outcome.FAILED));

        assertThat(judge(failed, Map.of(), Map.of())).containsExactly(Kind.LOAD_UNFINISHED);
        assertThat(judge(failed, Map.of(0, List.of(0, 3)), WHOLE))
                .containsExactly(Kind.LOAD_PARTIAL, Kind.LOAD_UNFINISHED);
    }

    @Test
    void onlyAKilledServerExcusesADoubt() {
        Map<Integer, String> restarted = Map.of(0, "it was cut short, as when the server is restarted");

        assertThat(judgeExact(restarted, true, List.of())).isEmpty();
        assertThat(judgeExact(restarted, false, List.of())).containsExactly(Kind.LOAD_DOUBTED_WITHOUT_CRASH);
        assertThat(judgeExact(Map.of(0, "it can no longer be published"), true, List.of()))
                .containsExactly(Kind.LOAD_DOUBTED_WITHOUT_CRASH);
    }

    @Test
    void noTableOfALoadMayBeLeft() {
        assertThat(judgeExact(Map.of(), false, List.of("camel_lock_load_1"))).containsExactly(Kind.LOAD_TABLE_LEFT);
    }
}
