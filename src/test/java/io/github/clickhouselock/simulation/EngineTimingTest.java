package io.github.clickhouselock.simulation;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Sharing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** When a hold is renewed, handed on and ended. */
@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class EngineTimingTest extends TwoClientsOnVirtualTime {
    EngineTimingTest(Protocol protocol) {
        super(protocol);
    }

    @Test
    void aRenewalConfirmedAfterTheDeadlineDoesNotReviveTheLease() {
        // Some of these pauses begin with the reply on its way, so that on waking it comes before the timer.
        for (long micros = 950_000; micros < 1_050_000; micros += 500) {
            startAfresh();
            Hold hold = hold(a, exclusive());
            world.loop.runFor(ofNanos(micros * 1000));
            world.loop.freezeFor(ofNanos(hold.remaining()));
            world.loop.runFor(MOMENT);
            assertThat(hold.isLost()).as("paused after %d microseconds", micros).isTrue();
        }
    }

    @Test
    void aRenewalByIdThatIsConfirmedAfterTheDeadlineIsNotReportedAsDone() {
        for (long micros = 0; micros < 40_000; micros += 500) {
            startAfresh();
            Hold detached = hold(a, request(Sharing.EXCLUSIVE, LEASE, true));
            await(detached.close());
            CompletableFuture<Boolean> renewed =
                    b.engine().renew(NAME, detached.info().id()).exceptionally(failure -> false);
            world.loop.runFor(ofNanos(micros * 1000));
            boolean inTime = renewed.isDone();
            world.loop.freezeFor(LEASE);
            assertThat(await(renewed))
                    .as("paused after %d microseconds", micros)
                    .isEqualTo(inTime);
        }
    }

    @Test
    void aHoldThatIsClosedOnWakingFromALongPauseIsLostAndItsGuardFails() {
        Hold hold = hold(a, exclusive());
        world.loop.freezeFor(LEASE);
        hold.close();
        assertThat(hold.isLost()).isTrue();
        assertThat(hold.guard()).contains(Guard.NEVER);
    }

    @Test
    void aLeaseCountsFromWhenItsRenewalWasSentAndEndsATenthEarly() {
        Hold hold = hold(a, exclusive());
        assertThat(ofNanos(hold.remaining())).isLessThan(ofMillis(2700));
        world.loop.runFor(ofMillis(500));
        long sentAt = world.loop.nanoTime();
        assertThat(await(hold.renew())).isTrue();
        assertThat(ofNanos(world.loop.nanoTime() + hold.remaining() - sentAt))
                .isBetween(ofMillis(2700), ofMillis(2700).plusNanos(10_000));
    }

    @Test
    void aForceReleaseEndsTheHandoffsWithinATurn() {
        List<Long> grantTimes = new ArrayList<>();
        Hold first = hold(a, exclusive());
        long start = world.loop.nanoTime();
        churn(World.claimId(first), ofMillis(1), grantTimes);
        assertThat(await(world.operator().engine().forceRelease(NAME))).hasSize(1);
        first.close();
        world.loop.runFor(LEASE);
        assertThat(grantTimes).hasSizeGreaterThan(10);
        assertThat(ofNanos(Collections.max(grantTimes) - start)).isLessThanOrEqualTo(ofMillis(100));
    }

    @Test
    void handoffsStayWithinTheirClaimsTokens() {
        List<Long> grantTimes = new ArrayList<>();
        Hold first = hold(a, exclusive());
        churn(World.claimId(first), Duration.ZERO, grantTimes);
        first.close();
        world.loop.runFor(MOMENT);
        assertThat(grantTimes.size()).isEqualTo(GrantedClaim.TOKEN_ROOM - 1);
    }

    @Test
    void aLeaseThatIsAboutToEndIsNotHandedOn() {
        assertThat(isHandedOn(request(1, ofMillis(100), false), request(1, ofMillis(100), false)))
                .isFalse();
    }

    private void churn(String claimId, Duration each, List<Long> grantTimes) {
        ask(a, exclusive()).thenAccept(outcome -> {
            if (outcome instanceof Outcome.Acquired next
                    && World.claimId(next.hold()).equals(claimId)) {
                grantTimes.add(world.loop.nanoTime());
                churn(claimId, each, grantTimes);
                world.loop.schedule(each.toNanos(), next.hold()::close);
            }
        });
    }

    @Test
    void onlyAnExclusiveHoldIsHandedOnAndOnlyToItsLike() {
        assertThat(isHandedOn(exclusive(), exclusive())).isTrue();
        assertThat(isHandedOn(shared(), exclusive())).isFalse();
        assertThat(isHandedOn(exclusive(), shared())).isFalse();
        assertThat(isHandedOn(exclusive(), request(1, LEASE.multipliedBy(2), false)))
                .isFalse();
        assertThat(isHandedOn(exclusive(), request(1, LEASE, true))).isFalse();
        assertThat(isHandedOn(limited(ofSeconds(1), Duration.ZERO), exclusive()))
                .isFalse();
    }

    private boolean isHandedOn(AcquireRequest from, AcquireRequest to) {
        startAfresh();
        Hold first = hold(a, from);
        CompletableFuture<Outcome> next = ask(a, to);
        first.close();
        return World.claimId(granted(next)).equals(World.claimId(first));
    }

    @Test
    void aHoldWhoseGuardWasTakenIsNotHandedOn() {
        Hold first = hold(a, exclusive());
        CompletableFuture<Outcome> next = ask(a, exclusive());
        assertThat(first.guard()).isPresent();
        first.close();
        assertThat(World.claimId(granted(next))).isNotEqualTo(World.claimId(first));
    }

    @Test
    void aWaiterTakesOverFromACutOffHolderJustAfterItsLease() {
        Duration skewAllowance = ofMillis(protocol == Protocol.KEEPER ? 1000 : 0);
        for (int millis = 0; millis < 2000; millis += 110) {
            startAfresh();
            Hold holder = hold(a, exclusive());
            CompletableFuture<Outcome> waiter = ask(b, exclusive());
            world.loop.runFor(ofMillis(millis));
            a.link().cut = true;
            assertThat(timeUntil(waiter)).isLessThan(LEASE.plus(skewAllowance).plus(MOMENT));
            assertThat(holder.loss()).isDone();
            assertThat(granted(waiter).abandoned()).isTrue();
        }
    }

    @Test
    void withoutAnAnswerARequestFailsWithinASecondOfItsTimeout() {
        a.link().cut = true;
        a.link().requestTimeout = Duration.ofHours(1);
        CompletableFuture<Outcome> outcome =
                ask(a, new AcquireRequest(exclusive().spec(), ofSeconds(1).toNanos(), 0, 0));
        assertThat(timeUntil(outcome)).isBetween(ofSeconds(1), ofSeconds(2));
        assertThat(outcome.join()).isInstanceOf(Outcome.Failed.class);
    }

    @Test
    void aForceReleasedHolderLearnsOfItAtItsNextRenewal() {
        Hold hold = hold(a, exclusive());
        await(world.operator().engine().forceRelease(NAME));
        assertThat(timeUntil(hold.loss())).isLessThan(LEASE.dividedBy(3).plus(MOMENT));
    }

    @Test
    void holdAtLeastKeepsARivalOutForThatLong() {
        Hold hold = hold(a, limited(ofSeconds(5), Duration.ZERO));
        hold.close();
        assertThat(timeUntil(ask(b, exclusive()))).isBetween(ofMillis(4500), ofMillis(5600));
    }

    @Test
    void holdAtMostEndsTheHoldBeforeARivalEnters() {
        Hold stuck = hold(a, limited(Duration.ZERO, ofSeconds(2)));
        CompletableFuture<Outcome> rival = ask(b, exclusive());
        assertThat(timeUntil(stuck.loss())).isBetween(ofMillis(1999), ofMillis(2001));
        assertThat(timeUntil(rival)).isBetween(ofMillis(150), ofMillis(1200));
        assertThat(granted(rival).abandoned()).isTrue();
    }

    @Test
    void holdAtLeastOutlastsAShorterHoldAtMost() {
        Hold stuck = hold(a, limited(ofSeconds(5), ofMillis(200)));
        assertThat(timeUntil(ask(b, exclusive()))).isBetween(ofMillis(4990), ofMillis(5600));
        assertThat(stuck.isLost()).isTrue();
    }

    @Test
    void aHolderThatDiesJustBeforeHoldAtMostDoesNotBlockForAnotherLease() {
        hold(a, limited(Duration.ZERO, LEASE));
        CompletableFuture<Outcome> rival = ask(b, exclusive());
        world.loop.runFor(LEASE.minus(MOMENT));
        a.link().cut = true;
        assertThat(timeUntil(rival)).isBetween(MOMENT, ofMillis(protocol == Protocol.KEEPER ? 1800 : 1300));
    }

    @Test
    void anExclusiveRequestBehindItsOwnClientsSharersIsNotOvertakenByLaterOnes() {
        Hold sharer = hold(a, shared());
        CompletableFuture<Outcome> writer = ask(a, exclusive());
        world.loop.runFor(MOMENT);
        CompletableFuture<Outcome> lateSharer = ask(b, shared());
        world.loop.runFor(LEASE);
        assertThat(writer).isNotDone();
        sharer.close();
        Hold writing = granted(writer);
        assertThat(lateSharer).isNotDone();
        writing.close();
        assertThat(granted(lateSharer).isValid()).isTrue();
    }

    private AcquireRequest limited(Duration atLeast, Duration atMost) {
        return new AcquireRequest(exclusive().spec(), TIMEOUT.toNanos(), atLeast.toNanos(), atMost.toNanos());
    }
}
