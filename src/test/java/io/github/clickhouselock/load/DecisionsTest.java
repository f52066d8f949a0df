package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DecisionsTest {
    private static final TableName TABLE = new TableName("db", "t");
    /** Ten rows are staged, and the target had five, up to block 3. */
    private static final Plan.Mark BEFORE = new Plan.Mark(10, 5, 3);

    private static final Part OLD = part("old", 5, 1, 3);
    private static final Part A = part("a", 4, 1, 1);
    private static final Part B = part("b", 6, 2, 2);

    private static Part part(String hash, long rows, long first, long last) {
        return new Part(TABLE, "all", hash + first, rows, first, last, hash, true, first == last);
    }

    private static Decisions.Evidence evidence(List<Part> staged, Part... target) {
        return Decisions.evidence(BEFORE, staged, List.of(target));
    }

    @Test
    void onlyANewerPartWithTheSameHashCountsAsMoved() {
        assertThat(evidence(List.of(A, B), OLD).moved()).isEmpty();
        assertThat(evidence(List.of(A, B), part("a", 4, 2, 2)).moved()).isEmpty();
        assertThat(evidence(List.of(A, B), OLD, part("a", 4, 4, 4)).moved()).containsExactly(A);
    }

    @Test
    void aMergeOrEqualPartsLeaveItToTheRows() {
        assertThat(evidence(List.of(A, B), part("merged", 15, 1, 5)))
                .extracting(Decisions.Evidence::moved, Decisions.Evidence::grewAlike)
                .containsExactly(null, true);
        assertThat(evidence(List.of(A, B), part("merged", 16, 1, 6)))
                .extracting(Decisions.Evidence::moved, Decisions.Evidence::grewAlike)
                .containsExactly(null, false);
        assertThat(evidence(List.of(A, part("a", 4, 2, 2)), OLD, part("a", 4, 4, 4))
                        .moved())
                .isNull();
    }

    @Test
    void rowsThatAreInNeitherTableAreNotTakenForMoved() {
        assertThat(evidence(List.of(), OLD).moved()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"100,60,160,false", "100,60,30,true", "100,3600,3650,true", "1,60,60,true"})
    void aRestartShowsAsUptimeThatHasNotKeptUp(long uptimeAtPlan, long elapsed, long uptime, boolean restarted) {
        Plan plan = new Plan("", 0, 0, 0, 0, 0, uptimeAtPlan, List.of(), null);
        assertThat(Decisions.mayHaveRestarted(plan, elapsed * 1_000_000, uptime))
                .isEqualTo(restarted);
    }
}
