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
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Sharing;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The set-up of tests about time. On virtual time their bounds can be tight, and a busy machine cannot miss them. */
abstract class TwoClientsOnVirtualTime {
    static final String NAME = "sales";
    static final Duration LEASE = ofSeconds(3);
    static final Duration TIMEOUT = ofSeconds(20);
    /** Enough for a few statements. */
    static final Duration MOMENT = ofMillis(100);

    final Protocol protocol;
    World world;
    Client a;
    Client b;
    private int requests;

    TwoClientsOnVirtualTime(Protocol protocol) {
        this.protocol = protocol;
        startAfresh();
    }

    void startAfresh() {
        world = new World(1, protocol, RemovedRule.NONE);
        world.heal();
        a = world.client("a");
        b = world.client("b");
    }

    AcquireRequest exclusive() {
        return request(Sharing.EXCLUSIVE, LEASE, false);
    }

    AcquireRequest shared() {
        return request(Sharing.SHARED, LEASE, false);
    }

    AcquireRequest request(int permits, Duration lease, boolean detachable) {
        String id = HoldIds.of("r" + ++requests, detachable);
        return new AcquireRequest(
                new ClaimSpec(NAME, id, lease.toNanos(), 0, 0, false, permits), TIMEOUT.toNanos(), 0, 0);
    }

    static CompletableFuture<Outcome> ask(Client client, AcquireRequest request) {
        return client.engine().acquire(request).outcome();
    }

    Hold hold(Client client, AcquireRequest request) {
        return granted(ask(client, request));
    }

    Hold granted(CompletableFuture<Outcome> outcome) {
        assertThat(await(outcome)).isInstanceOf(Outcome.Acquired.class);
        return ((Outcome.Acquired) outcome.join()).hold();
    }

    <T> T await(CompletableFuture<T> future) {
        timeUntil(future);
        return future.join();
    }

    Duration timeUntil(CompletableFuture<?> future) {
        long start = world.loop.nanoTime();
        for (int millis = 0; millis < 30_000 && !future.isDone(); millis++) {
            world.loop.runFor(ofMillis(1));
        }
        assertThat(future).isDone();
        return ofNanos(world.loop.nanoTime() - start);
    }
}
