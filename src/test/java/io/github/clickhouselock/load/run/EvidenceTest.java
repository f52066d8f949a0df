package io.github.clickhouselock.load.run;

import static io.github.clickhouselock.load.run.Evidence.Finding.DONE;
import static io.github.clickhouselock.load.run.Evidence.Finding.DUE;
import static io.github.clickhouselock.load.run.Evidence.Finding.UNDECIDED;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.ServerClock;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The table had five rows, up to block 3, when two parts with equal rows were staged for it. */
class EvidenceTest {
    private static final Plan.Mark BEFORE = new Plan.Mark(10, 5, 3);
    private static final Part OLD = part("", 1, 3, 1, true);
    private static final Part A = part("a", 1, 1, 0, true);
    private static final Part B = part("b", 2, 2, 0, true);

    private static Part part(String uuid, long first, long last, int level, boolean active) {
        return new Part(
                "all",
                "all_" + first + "_" + last + "_" + level,
                5,
                first,
                last,
                first,
                level,
                uuid,
                "equal",
                active,
                0);
    }

    private static Evidence afterRestart(Part... table) {
        return new Evidence("all", BEFORE, List.of(A, B), List.of(table), true);
    }

    @Test
    void aPartHasArrivedByItsIdentityAndNeverByItsContent() {
        Evidence evidence = afterRestart(OLD, part("a", 4, 4, 0, true), part("", 5, 5, 0, true));

        assertThat(List.of(evidence.ofPart(A), evidence.ofPart(B))).containsExactly(DONE, DUE);
    }

    @Test
    void aMergeHidesNothingWhileEachOfItsSourcesShows() {
        Part merged = part("", 1, 5, 2, true);

        assertThat(afterRestart(merged, part("a", 4, 4, 0, false), part("", 5, 5, 0, false))
                        .ofPart(B))
                .isEqualTo(DUE);
        assertThat(afterRestart(merged, part("", 5, 5, 0, false)).ofPart(B)).isEqualTo(UNDECIDED);
        assertThat(afterRestart(OLD, part("", 4, 4, 1, true)).ofPart(B))
                .as("merged with nothing")
                .isEqualTo(UNDECIDED);
    }

    @Test
    void aCopyThatWasRolledBackHasNotArrived() {
        List<Part> table = List.of(part("a", 4, 4, 0, false), part("b", 5, 5, 0, false));
        Evidence evidence = new Evidence("all", new Plan.Mark(10, 0, 3), List.of(A, B), table, false);

        assertThat(List.of(evidence.ofPart(A), evidence.ofReplacement())).containsOnly(DUE);
    }

    @Test
    void aPartWithoutAnIdentityIsDecidedOnlyIfNoNewerPartCouldBeIt() {
        Part unnamed = part("", 1, 1, 0, true);

        assertThat(new Evidence("all", BEFORE, List.of(unnamed), List.of(OLD), true).ofPart(unnamed))
                .isEqualTo(DUE);
        assertThat(new Evidence("all", BEFORE, List.of(unnamed), List.of(OLD, part("", 4, 4, 0, true)), true)
                        .ofPart(unnamed))
                .isEqualTo(UNDECIDED);
    }

    @Test
    void aReplacementThatACrashCutShortIsRepeatedOnlyIfNobodyElseHasWritten() {
        Part arrived = part("a", 5, 5, 0, true);

        assertThat(afterRestart(OLD, arrived).ofReplacement()).isEqualTo(DUE);
        assertThat(afterRestart(OLD, arrived, part("b", 6, 6, 0, true)).ofReplacement())
                .isEqualTo(DUE);
        assertThat(afterRestart(OLD, arrived, part("", 6, 6, 0, true)).ofReplacement())
                .isEqualTo(UNDECIDED);
        assertThat(afterRestart(arrived, part("b", 6, 6, 0, true), part("", 7, 7, 0, true))
                        .ofReplacement())
                .isEqualTo(DONE);
        assertThat(afterRestart(part("", 5, 7, 1, true)).ofReplacement()).isEqualTo(UNDECIDED);
    }

    @Test
    void rowsThatAreInNeitherTableAreNotTakenForMoved() {
        assertThat(new Evidence("all", BEFORE, List.of(), List.of(OLD), true).hasVanished())
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource({"100,60,160,false", "100,60,30,true", "100,3600,3650,true", "1,60,60,true"})
    void aRestartShowsAsUptimeThatHasNotKeptUp(long uptimeAtPlan, long elapsed, long uptime, boolean restarted) {
        assertThat(new ServerClock(elapsed * 1_000_000, uptime).mayHaveRestartedSince(new ServerClock(0, uptimeAtPlan)))
                .isEqualTo(restarted);
    }
}
