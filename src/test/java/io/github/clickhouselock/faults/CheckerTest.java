package io.github.clickhouselock.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.faults.CounterHistory.Increment;
import io.github.clickhouselock.faults.Hold.End;
import io.github.clickhouselock.faults.KeyEvent.Step;
import io.github.clickhouselock.faults.Violation.Kind;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CheckerTest {
    @Test
    void holdsInTurnAreFine() {
        assertThat(kinds(done(1, 1, 10L, 20L), done(1, 2, 30L, 40L))).isEmpty();
    }

    @Test
    void twoValidHoldsOverlapEvenIfBothAreLostLater() {
        assertThat(kinds(hold(1, 1, End.LOST, 10L, 40L, 50L), hold(1, 2, End.KILLED, 20L, 30L)))
                .containsExactly(Kind.OVERLAP);
    }

    @Test
    void anOvertakenHolderMustBeToldOrDead() {
        Hold rival = done(1, 2, 30L, 40L);
        assertThat(kinds(hold(1, 1, End.LOST, 10L, 20L, 50L), rival)).isEmpty();
        assertThat(kinds(hold(1, 1, End.KILLED, 10L, 20L, 50L), rival)).isEmpty();
        assertThat(kinds(hold(1, 1, End.FAILED, 10L, 20L, 50L), rival)).containsExactly(Kind.UNREPORTED_LOSS);
        assertThat(kinds(done(1, 1, 10L, 20L, 50L), rival)).containsExactly(Kind.OVERLAP, Kind.UNREPORTED_LOSS);
    }

    @Test
    void aHolderPausedBeforeItsFirstClockReadingAccusesNobody() {
        assertThat(kinds(hold(1, 1, End.LOST, 35L), done(1, 2, 30L, 40L))).isEmpty();
    }

    @Test
    void tokensMustRise() {
        assertThat(kinds(done(1, 2, 10L, 20L), done(1, 2, 30L, 40L))).containsExactly(Kind.TOKEN_ORDER);
        assertThat(kinds(done(1, 0, 10L, 20L))).containsExactly(Kind.TOKEN_ORDER);
    }

    @Test
    void tokensAreOrderedOnlyAgainstExclusiveHolds() {
        assertThat(kinds(done(0, 2, 10L, 20L), done(0, 1, 30L, 40L))).isEmpty();
        assertThat(kinds(done(0, 2, 10L, 20L), done(1, 1, 30L, 40L))).containsExactly(Kind.TOKEN_ORDER);
        assertThat(kinds(done(1, 2, 10L, 20L), done(0, 1, 30L, 40L))).containsExactly(Kind.TOKEN_ORDER);
    }

    @Test
    void aSemaphoreAdmitsItsPermitsAndNoMore() {
        Hold first = done(2, 1, 10L, 50L);
        Hold second = done(2, 2, 20L, 50L);
        History full = new History(List.of(first, second), List.of(), List.of(), List.of());
        assertThat(Checker.check(full, true)).isEqualTo(new Checker.Findings(List.of(), Map.of("a", 2)));
        assertThat(kinds(first, second, done(2, 3, 30L, 50L))).containsExactly(Kind.OVERLAP);
    }

    @Test
    void sharedHoldsAdmitEachOtherButNoExclusiveOne() {
        assertThat(kinds(done(0, 1, 10L, 50L), done(0, 2, 20L, 50L))).isEmpty();
        assertThat(kinds(done(0, 1, 10L, 50L), done(1, 2, 20L, 50L))).contains(Kind.OVERLAP);
        assertThat(kinds(done(1, 1, 10L, 50L), done(0, 2, 20L, 50L))).contains(Kind.OVERLAP);
    }

    @Test
    void nothingMayBeLeftHeld() {
        assertThat(kinds(hold(1, 1, End.OPEN, 10L))).containsExactly(Kind.LEFT_HELD);
        assertThat(kinds(new History(List.of(), List.of(), List.of(), List.of("a claim"))))
                .containsExactly(Kind.LEFT_HELD);
    }

    @Test
    void progressMustResumeInTimeForTheWorkerThatWasHit() {
        long late = 101 + Checker.RECOVERY_LIMIT.toNanos();
        assertThat(afterHealing(0, done(1, 1, 110L))).isEmpty();
        assertThat(afterHealing(0, done(1, 1, 90L))).containsExactly(Kind.NO_PROGRESS);
        assertThat(afterHealing(0, done(1, 1, late))).containsExactly(Kind.NO_PROGRESS);
        assertThat(afterHealing(1, done(1, 1, 110L))).containsExactly(Kind.NO_PROGRESS);
    }

    @Test
    void progressMustResumeOnEveryName() {
        Hold stuck = new Hold(0, "b", 1, 1, 0, List.of(10L), End.KILLED);
        assertThat(afterHealing(0, stuck, done(1, 1, 110L))).containsExactly(Kind.NO_PROGRESS);
    }

    @Test
    void anUndocumentedExceptionIsAViolation() {
        assertThat(kinds(new History(List.of(), List.of(), List.of("an exception"), List.of())))
                .containsExactly(Kind.UNEXPECTED_ERROR);
    }

    @Test
    void anEarlierHoldersMutationMustBeGoneUnlessItWasSentAfterTheObserverAsked() {
        var found = new MutationEvent(MutationEvent.Step.UNFINISHED, 2, 1, 20);
        assertThat(mutated(found, new MutationEvent(MutationEvent.Step.ACCEPTED, 1, 1, 30)))
                .isEmpty();
        assertThat(mutated(found, new MutationEvent(MutationEvent.Step.ACCEPTED, 1, 1, 10)))
                .containsExactly(Kind.MUTATION_LEFT);
        assertThat(mutated(found, new MutationEvent(MutationEvent.Step.ACCEPTED_IN_TIME, 1, 1, 30)))
                .containsExactly(Kind.MUTATION_LEFT);
        assertThat(mutated(new MutationEvent(MutationEvent.Step.APPLIED_LATE, 2, 1, 30)))
                .containsExactly(Kind.MUTATION_LEFT);
        assertThat(mutated(new MutationEvent(MutationEvent.Step.NOT_APPLIED, 1, 1, 30)))
                .containsExactly(Kind.MUTATION_DROPPED);
    }

    private static List<Kind> mutated(MutationEvent... events) {
        return new MutationHistory(List.of(events))
                .violations().stream().map(Violation::kind).toList();
    }

    @Test
    void anAcknowledgedIncrementMustReachLaterHoldersAndAnyOtherMay() {
        assertThat(counted(3, 1, 3)).isEmpty();
        assertThat(counted(3, 1, 2)).isEmpty();
        assertThat(counted(2, 1, 1, 2)).containsExactly(Kind.INCREMENT_LOST);
        assertThat(counted(1, 1, 2)).containsExactly(Kind.INCREMENT_LOST);
        assertThat(counted(4, 1, 2)).containsExactly(Kind.INCREMENT_INVENTED);
    }

    @Test
    void aKeyMayBeStartedAgainOnlyUntilItIsConfirmed() {
        assertThat(keyed(true, Step.STARTED, Step.STARTED, Step.WORKED, Step.CONFIRMED, Step.OFFERED))
                .isEmpty();
        assertThat(keyed(true, Step.STARTED, Step.WORKED, Step.CONFIRMED, Step.STARTED))
                .containsExactly(Kind.KEY_REPEATED);
        assertThat(keyed(true, Step.STARTED, Step.STARTED, Step.WORKED, Step.CONFIRMED, Step.CONFIRMED))
                .containsExactly(Kind.KEY_REPEATED);
    }

    @Test
    void anAcceptedMessageMustHaveRunBefore() {
        assertThat(keyed(true, Step.WORKED, Step.ACCEPTED)).isEmpty();
        assertThat(keyed(true, Step.STARTED, Step.ACCEPTED, Step.WORKED)).containsExactly(Kind.KEY_ACCEPTED_UNRUN);
    }

    @Test
    void anOfferedKeyNeedsBothItsWorkAndItsMark() {
        assertThat(keyed(true, Step.OFFERED, Step.STARTED, Step.WORKED)).isEmpty();
        assertThat(keyed(false, Step.OFFERED, Step.STARTED, Step.WORKED, Step.CONFIRMED))
                .containsExactly(Kind.KEY_UNFINISHED);
        assertThat(keyed(true, Step.OFFERED, Step.STARTED)).containsExactly(Kind.KEY_UNFINISHED);
    }

    /** After three writes, of which these values were acknowledged, in the order of their holders. */
    private static List<Kind> counted(long stored, int... values) {
        List<Increment> acknowledged = IntStream.range(0, values.length)
                .mapToObj(i -> new Increment(0, i + 1, values[i]))
                .toList();
        var history =
                new CounterHistory(Collections.nCopies(3, acknowledged.get(0)), acknowledged, OptionalLong.of(stored));
        return history.violations().stream().map(Violation::kind).toList();
    }

    private static List<Kind> keyed(boolean marked, Step... steps) {
        List<KeyEvent> events = IntStream.range(0, steps.length)
                .mapToObj(i -> new KeyEvent(0, "a", steps[i], i))
                .toList();
        return new KeyHistory(events, marked ? Set.of("a") : Set.of())
                .violations().stream().map(Violation::kind).toList();
    }

    private static List<Kind> afterHealing(int worker, Hold... holds) {
        var healing = new History.Healing(Fault.CUT_LINK, List.of(worker), 100);
        return kinds(new History(List.of(holds), List.of(healing), List.of(), List.of()));
    }

    private static List<Kind> kinds(Hold... holds) {
        return kinds(new History(List.of(holds), List.of(), List.of(), List.of()));
    }

    private static List<Kind> kinds(History history) {
        return Checker.check(history, true).kinds();
    }

    private static Hold done(int permits, long token, Long... steps) {
        return hold(permits, token, End.COMPLETED, steps);
    }

    private static Hold hold(int permits, long token, End end, Long... steps) {
        return new Hold(0, "a", permits, token, 0, List.of(steps), end);
    }
}
