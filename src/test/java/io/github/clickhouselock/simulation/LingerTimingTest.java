package io.github.clickhouselock.simulation;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.store.ClaimInfo;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** How long a released claim lingers, and when it steps aside. */
@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class LingerTimingTest extends TwoClientsOnVirtualTime {
    LingerTimingTest(Protocol protocol) {
        super(protocol);
    }

    @Test
    void aLingeringClaimServesTheNextRequestWithNoStatementAndAHigherToken() {
        Hold first = hold(a, lingering());
        int before = world.statements();
        await(first.close());
        world.loop.runFor(ofMillis(10));

        Hold second = hold(a, lingering());

        assertThat(world.statements()).isEqualTo(before);
        assertThat(second.info().token()).isGreaterThan(first.info().token());
        assertThat(first.isValid()).isFalse();
        world.loop.runFor(LEASE.multipliedBy(2));
        assertThat(second.isValid()).isTrue();
    }

    @Test
    void aLingeringClaimThatNobodyTakesIsReleasedInGoodOrder() {
        await(hold(a, lingering()).close());
        CompletableFuture<Outcome> rival = ask(b, exclusive());

        assertThat(timeUntil(rival)).isBetween(ofMillis(55), ofMillis(60).plus(MOMENT));
        assertThat(granted(rival).abandoned()).isFalse();
    }

    @Test
    void aClaimDoesNotLingerPastItsTurn() {
        Hold hold = hold(a, lingering());
        world.loop.runFor(AcquireRequest.TURN);

        await(hold.close());

        assertThat(storedClaims()).isEmpty();
    }

    @Test
    void aClaimDoesNotLingerInAClientThatIsClosing() {
        Hold hold = hold(a, lingering());
        a.engine().close();

        await(hold.close());

        assertThat(storedClaims()).isEmpty();
    }

    @Test
    void aClientThatKeepsComingBackLetsARivalInAfterOneTurn() {
        Hold hold = hold(a, lingering());
        CompletableFuture<Outcome> rival = ask(b, exclusive());
        takeAgainAndAgain(hold);

        assertThat(timeUntil(rival)).isBetween(ofMillis(95), ofMillis(100).plus(MOMENT));
    }

    private void takeAgainAndAgain(Hold hold) {
        hold.close()
                .thenCompose(closed -> world.loop.after(ofMillis(3).toNanos()))
                .thenCompose(later -> ask(a, lingering()))
                .thenAccept(outcome -> {
                    if (outcome instanceof Outcome.Acquired acquired) {
                        takeAgainAndAgain(acquired.hold());
                    }
                });
    }

    @Test
    void lingerStepsAsideForAGuardOtherTermsAForceReleaseAndClosing() {
        assertThat(isReusedAfter(Hold::guard, lingering())).isFalse();
        assertThat(isReusedAfter(hold -> {}, shared())).isFalse();
        assertThat(isReusedAfter(this::closeAndForceRelease, lingering())).isFalse();
        assertThat(isReusedAfter(hold -> {}, exclusive())).isTrue();

        startAfresh();
        await(hold(a, lingering()).close());
        assertThat(timeUntil(a.engine().close())).isLessThan(ofMillis(30));
        assertThat(storedClaims()).isEmpty();
    }

    private List<ClaimInfo> storedClaims() {
        return await(b.engine().ask(store -> store.status(NAME)));
    }

    private void closeAndForceRelease(Hold hold) {
        await(hold.close());
        assertThat(await(a.engine().forceRelease(NAME))).hasSize(1);
    }

    private boolean isReusedAfter(Consumer<Hold> event, AcquireRequest next) {
        startAfresh();
        Hold first = hold(a, lingering());
        event.accept(first);
        await(first.close());
        return World.claimId(hold(a, next)).equals(World.claimId(first));
    }

    private AcquireRequest lingering() {
        return new AcquireRequest(
                exclusive().spec(), TIMEOUT.toNanos(), 0, 0, ofMillis(60).toNanos());
    }
}
