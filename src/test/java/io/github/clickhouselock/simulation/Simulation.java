package io.github.clickhouselock.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.internal.HoldIds;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Scope;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/** The real engine and protocol code of several clients, contending for one name on virtual time. */
final class Simulation {
    private static final String NAME = "sales";
    private static final long MILLI = 1_000_000;
    private static final long LEASE = 1000 * MILLI;

    final List<String> violations = new ArrayList<>();
    final List<Granted> grants = new ArrayList<>();
    int mostTogether;
    int handoffs;
    int takenFromLinger;
    int renewalsById;
    int releasesById;
    int overstays;
    int exclusivesBehindOwnSharers;

    final World world;
    private final Protocol protocol;
    private final RemovedRule removed;
    private final VirtualLoop loop;
    private final Random random;
    private final List<Integer> modes;
    private final List<World.Client> workers = new ArrayList<>();

    private int requests;
    private boolean healed;
    private long longestRest;

    /** A hold, as the work that relies on it sees it. */
    final class Granted {
        final LockEngine engine;
        final Hold hold;
        final int permits;
        /** After it is detached: until when its last confirmed renewal lets the work go on. */
        long detachedUntil;
        /** A hold that entered later, and could not have been inside beside this one. */
        Granted successor;

        Granted(LockEngine engine, Hold hold, int permits) {
            this.engine = engine;
            this.hold = hold;
            this.permits = permits;
        }

        boolean isInside() {
            return (hold.isValid() || loop.nanoTime() < detachedUntil) && !isForced();
        }

        /** A force-released holder runs on by design, so it is no witness against its successor. */
        boolean isForced() {
            return world.forced.contains(World.claimId(hold));
        }
    }

    Simulation(long seed, Protocol protocol, RemovedRule removed, List<Integer> modes) {
        world = new World(seed, protocol, removed);
        loop = world.loop;
        random = world.random;
        this.modes = modes;
        this.removed = removed;
        this.protocol = protocol;
    }

    Simulation run() {
        boolean withCompany = protocol == Protocol.KEEPER && random.nextInt(5) == 0;
        // Now and then the lock is mostly free, so that updates start from a remembered revision.
        longestRest = (random.nextInt(5) == 0 || removed == RemovedRule.COMPARE_CLAIMS ? 4000 : 60) * MILLI;
        for (int i = 0; i < 3; i++) {
            World.Client client = world.client("c" + i);
            workers.add(client);
            LockEngine engine = client.engine();
            Link link = client.link();
            link.distance = Duration.ofMillis(i == 2 ? random.nextInt(25) : 0);
            work(engine);
            // A claim lingers only in a client that has no other waiter.
            if (i > 0) {
                work(engine);
            }
            for (int other = 0; withCompany && other < 2; other++) {
                keepCompany(engine, "own-" + i + "-" + other);
            }
            every(8000, () -> link.cut = link.faulty && !link.cut && random.nextBoolean());
        }
        // A busy row makes its clients patch.
        if (protocol == Protocol.KEEPER
                && (removed == RemovedRule.WATCH_CLAIMS || (removed == RemovedRule.NONE && random.nextBoolean()))) {
            every(20, () -> world.writeRowOf(NAME));
        }
        LockEngine janitor = world.client("janitor").engine();
        LockEngine operator = world.operator().engine();
        every(700, () -> janitor.ask(store -> store.reap(new Scope(NAME))));
        every(9000, () -> operator.forceRelease(NAME));
        loop.runFor(Duration.ofSeconds(30));

        healed = true;
        world.heal();
        loop.runFor(Duration.ofSeconds(15));
        CompletableFuture<Outcome> last =
                janitor.acquire(request(modes.get(0), true, false)).outcome();
        loop.runFor(Duration.ofSeconds(1));
        if (!(last.getNow(null) instanceof Outcome.Acquired)) {
            violations.add("not free after healing: " + last.getNow(null));
        }
        return this;
    }

    /** Takes a name in another bucket again and again, so that updates of the contended one have company. */
    private void keepCompany(LockEngine engine, String name) {
        ClaimSpec spec = new ClaimSpec(name, "r" + ++requests, LEASE, 0, 0, false, 1);
        engine.acquire(new AcquireRequest(spec, LEASE, 0, 0))
                .outcome()
                .thenCompose(outcome -> outcome instanceof Outcome.Acquired acquired
                        ? acquired.hold().close()
                        : completedFuture(null))
                .thenRun(() -> {
                    if (!healed) {
                        loop.schedule(random.nextLong(40 * MILLI), () -> keepCompany(engine, name));
                    }
                });
    }

    private void every(long atMostMillis, Runnable action) {
        loop.schedule(random.nextLong(atMostMillis * MILLI), () -> {
            if (!healed) {
                action.run();
                every(atMostMillis, action);
            }
        });
    }

    private AcquireRequest request(int permits, boolean tryOnce, boolean detachable) {
        boolean limited = !detachable && random.nextInt(8) == 0;
        long holdAtMost = limited ? random.nextLong(10, 1500) * MILLI : 0;
        long holdAtLeast = !detachable && random.nextInt(limited ? 2 : 12) == 0 ? 200 * MILLI : 0;
        return new AcquireRequest(
                new ClaimSpec(NAME, HoldIds.of("r" + ++requests, detachable), LEASE, 0, 0, tryOnce, permits),
                random.nextLong(500, 4000) * MILLI,
                holdAtLeast,
                holdAtMost,
                permits == 1 && !detachable && random.nextBoolean() ? 50 * MILLI : 0);
    }

    private void work(LockEngine engine) {
        if (healed) {
            return;
        }
        int permits = modes.get(random.nextInt(modes.size()));
        if (permits == 1
                && grants.stream().anyMatch(own -> own.engine == engine && own.permits == 0 && own.hold.isValid())) {
            exclusivesBehindOwnSharers++;
        }
        AcquireRequest request = request(permits, random.nextInt(6) == 0, random.nextInt(10) == 0);
        boolean nobodyInside = grants.stream().noneMatch(Granted::isInside);
        engine.acquire(request).outcome().thenAccept(outcome -> {
            Runnable again = () -> loop.schedule(random.nextLong(longestRest), () -> work(engine));
            if (outcome instanceof Outcome.Acquired acquired) {
                Granted granted = new Granted(engine, acquired.hold(), permits);
                takenFromLinger += nobodyInside
                                && engine == workers.get(0).engine()
                                && granted.hold.info().id().contains(".")
                        ? 1
                        : 0;
                handoffs += granted.hold.info().id().contains(".") ? 1 : 0;
                check(granted);
                long time =
                        random.nextLong((random.nextInt(request.holdAtMost() > 0 ? 3 : 10) == 0 ? 2500 : 30) * MILLI);
                loop.schedule(time, () -> close(granted, request, time).thenRun(again));
            } else {
                again.run();
            }
        });
    }

    private CompletableFuture<Void> close(Granted granted, AcquireRequest request, long heldFor) {
        if (request.holdAtMost() > 0 && heldFor > request.holdAtMost()) {
            overstays++;
            if (granted.hold.isValid()) {
                violations.add("valid after holdAtMost: " + granted.hold.info());
            }
        }
        if (request.spec().detachable() && granted.hold.isValid()) {
            granted.detachedUntil = loop.nanoTime() + granted.hold.remaining();
            carryOn(granted);
        }
        return granted.hold.close();
    }

    /** Any client renews or releases a detached hold by its id, at times too late, or nobody does. */
    private void carryOn(Granted detached) {
        loop.schedule(random.nextLong((random.nextInt(4) == 0 ? 1600 : 200) * MILLI), () -> {
            LockEngine engine = workers.get(random.nextInt(workers.size())).engine();
            String id = detached.hold.info().id();
            int elsewhere = engine == detached.engine ? 0 : 1;
            int choice = random.nextInt(10);
            if (choice < 5 && !healed) {
                long sentAt = loop.nanoTime();
                engine.renew(NAME, id).whenComplete((renewed, failure) -> {
                    if (failure == null && renewed) {
                        renewalsById += elsewhere;
                        detached.detachedUntil = sentAt + LEASE * 9 / 10;
                        if (detached.successor != null && !detached.isForced()) {
                            violations.add(
                                    "revived: " + detached.hold.info() + " after " + detached.successor.hold.info());
                        }
                    }
                    carryOn(detached);
                });
            } else if (choice < 9) {
                detached.detachedUntil = 0;
                engine.release(NAME, id).thenAccept(released -> releasesById += released ? elsewhere : 0);
            }
        });
    }

    private void check(Granted entering) {
        if (entering.isInside()) {
            List<Granted> inside = grants.stream().filter(Granted::isInside).toList();
            grants.stream()
                    .filter(earlier -> earlier.permits == 1 || earlier.permits != entering.permits)
                    .forEach(earlier -> earlier.successor = entering);
            mostTogether = Math.max(mostTogether, inside.size() + 1);
            boolean mixed = inside.stream().anyMatch(other -> other.permits != entering.permits);
            if (mixed || (entering.permits > 0 && inside.size() >= entering.permits)) {
                violations.add("overlap: " + entering.hold.info() + " beside "
                        + inside.get(0).hold.info());
            }
            grants.stream()
                    .filter(earlier -> earlier.permits == 1 || entering.permits == 1)
                    .filter(earlier ->
                            earlier.hold.info().token() >= entering.hold.info().token())
                    .findFirst()
                    .ifPresent(earlier ->
                            violations.add("token: " + entering.hold.info() + " after " + earlier.hold.info()));
        }
        grants.add(entering);
    }
}
