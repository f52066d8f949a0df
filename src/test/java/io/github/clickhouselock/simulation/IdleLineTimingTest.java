package io.github.clickhouselock.simulation;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.simulation.World.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a line that stands still costs, and how soon it moves again. */
@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class IdleLineTimingTest extends TwoClientsOnVirtualTime {
    IdleLineTimingTest(Protocol protocol) {
        super(protocol);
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
}
