package io.github.clickhouselock.simulation;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.internal.HoldIds;
import io.github.clickhouselock.simulation.World.Client;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.HeldClaim;
import io.github.clickhouselock.store.Sharing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The engine's promises about time. On virtual time their bounds can be tight, and a busy machine cannot miss them. */
@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class EngineTimingTest {
    private static final String NAME = "sales";
    private static final Duration LEASE = ofSeconds(3);
    private static final Duration TIMEOUT = ofSeconds(20);
    /** Enough for a few statements. */
    private static final Duration MOMENT = ofMillis(100);

    private final Protocol protocol;
    private World world;
    private Client a;
    private Client b;
    private int requests;

    EngineTimingTest(Protocol protocol) {
        this.protocol = protocol;
        startAfresh();
    }

    private void startAfresh() {
        world = new World(1, protocol, RemovedRule.NONE);
        world.heal();
        a = world.client("a");
        b = world.client("b");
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
        assertThat(grantTimes.size()).isEqualTo(HeldClaim.TOKEN_ROOM - 1);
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

    @Test
    void twentyIdleWaitersSendAtMostTwentyStatementsASecondAndKeepTheirOrder() {
        Hold leader = hold(a, candidacy());
        List<CompletableFuture<Outcome>> line = idleLine(new ArrayList<>());

        int before = world.statements();
        world.loop.runFor(ofSeconds(60));
        assertThat(world.statements() - before).isLessThanOrEqualTo(20 * 60);

        leader.close();
        assertThat(timeUntil(line.get(0))).isLessThan(ofMillis(400).plus(MOMENT));
        for (int place = 0; place < line.size(); place++) {
            Hold next = granted(line.get(place));
            assertThat(line.subList(place + 1, line.size())).noneMatch(CompletableFuture::isDone);
            next.close();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 5, 19})
    void aRestingLineTakesOverWithinTheLeaseAndTwoSecondsAlsoWhenItsFrontDiesToo(int deadWaiters) {
        hold(a, candidacy());
        List<Client> clients = new ArrayList<>();
        List<CompletableFuture<Outcome>> line = idleLine(clients);

        a.link().cut = true;
        clients.subList(0, deadWaiters).forEach(client -> client.link().cut = true);

        assertThat(timeUntil(line.get(deadWaiters))).isLessThan(ofSeconds(12));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 5, 19})
    void deadWaitersInARestingLineCostFiveSeconds(int deadWaiters) {
        Hold leader = hold(a, candidacy());
        List<Client> clients = new ArrayList<>();
        List<CompletableFuture<Outcome>> line = idleLine(clients);

        clients.subList(0, deadWaiters).forEach(client -> client.link().cut = true);
        leader.close();

        assertThat(timeUntil(line.get(deadWaiters))).isLessThan(ofMillis(5500).plus(MOMENT));
    }

    @Test
    void aRestingWaiterTakesOverInTimeWhenThoseInFrontWithdrawAsTheHolderExpires() {
        for (int millis = 0; millis < 3000; millis += 250) {
            startAfresh();
            Hold holder = hold(a, candidacy());
            world.loop.runFor(ofMillis(millis));
            List<Client> clients = new ArrayList<>();
            List<CompletableFuture<Outcome>> line = idleLine(clients);
            a.link().cut = true;
            await(holder.loss());
            world.loop.runFor(ofMillis(900));

            clients.subList(0, 19).forEach(client -> client.engine().close());

            assertThat(timeUntil(line.get(19))).isLessThan(ofMillis(2100));
        }
    }

    @Test
    void aRestingWaiterLooksOnceMoreBeforeItTimesOut() {
        for (int millis = 0; millis < 3000; millis += 250) {
            startAfresh();
            Hold holder = hold(a, candidacy());
            List<Client> clients = new ArrayList<>();
            idleLine(clients);
            clients.subList(3, 20).forEach(client -> client.engine().close());
            Duration timeout = ofSeconds(20).plusMillis(millis);
            CompletableFuture<Outcome> last =
                    ask(b, new AcquireRequest(candidacy().spec(), timeout.toNanos(), 0, 0));
            world.loop.runFor(timeout.minusMillis(300));

            clients.forEach(client -> client.engine().close());
            holder.close();

            assertThat(await(last)).isInstanceOf(Outcome.Acquired.class);
        }
    }

    @Test
    void aWaiterWhoseHeartbeatsWereLostTakesItsOldPlaceAgain() {
        Hold holder = hold(a, candidacy());
        List<Client> clients = new ArrayList<>();
        List<CompletableFuture<Outcome>> line = idleLine(clients);
        clients.get(1).link().cut = true;
        world.loop.runFor(ofSeconds(8));
        clients.get(1).link().cut = false;
        world.loop.runFor(ofSeconds(3));

        holder.close();
        granted(line.get(0)).close();

        granted(line.get(1));
        assertThat(line.subList(2, 20)).noneMatch(CompletableFuture::isDone);
    }

    private List<CompletableFuture<Outcome>> idleLine(List<Client> clients) {
        List<CompletableFuture<Outcome>> line = new ArrayList<>();
        for (int place = 0; place < 20; place++) {
            clients.add(world.client("w" + place));
            line.add(ask(clients.get(place), candidacy()));
            world.loop.runFor(MOMENT);
        }
        world.loop.runFor(ofSeconds(15));
        return line;
    }

    private AcquireRequest candidacy() {
        return new AcquireRequest(
                request(1, ofSeconds(10), false).spec(), Duration.ofHours(1).toNanos(), 0, 0);
    }

    private AcquireRequest lingering() {
        return new AcquireRequest(
                exclusive().spec(), TIMEOUT.toNanos(), 0, 0, ofMillis(60).toNanos());
    }

    private AcquireRequest exclusive() {
        return request(Sharing.EXCLUSIVE, LEASE, false);
    }

    private AcquireRequest shared() {
        return request(Sharing.SHARED, LEASE, false);
    }

    private AcquireRequest limited(Duration atLeast, Duration atMost) {
        return new AcquireRequest(exclusive().spec(), TIMEOUT.toNanos(), atLeast.toNanos(), atMost.toNanos());
    }

    private AcquireRequest request(int permits, Duration lease, boolean detachable) {
        String id = HoldIds.of("r" + ++requests, detachable);
        return new AcquireRequest(
                new ClaimSpec(NAME, id, lease.toNanos(), 0, 0, false, permits), TIMEOUT.toNanos(), 0, 0);
    }

    private static CompletableFuture<Outcome> ask(Client client, AcquireRequest request) {
        return client.engine().acquire(request).outcome();
    }

    private Hold hold(Client client, AcquireRequest request) {
        return granted(ask(client, request));
    }

    private Hold granted(CompletableFuture<Outcome> outcome) {
        assertThat(await(outcome)).isInstanceOf(Outcome.Acquired.class);
        return ((Outcome.Acquired) outcome.join()).hold();
    }

    private <T> T await(CompletableFuture<T> future) {
        timeUntil(future);
        return future.join();
    }

    private Duration timeUntil(CompletableFuture<?> future) {
        long start = world.loop.nanoTime();
        for (int millis = 0; millis < 30_000 && !future.isDone(); millis++) {
            world.loop.runFor(ofMillis(1));
        }
        assertThat(future).isDone();
        return ofNanos(world.loop.nanoTime() - start);
    }
}
