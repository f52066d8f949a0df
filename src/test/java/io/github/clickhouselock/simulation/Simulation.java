package io.github.clickhouselock.simulation;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.keeper.KeeperStore;
import io.github.clickhouselock.store.queue.QueueStore;
import io.github.clickhouselock.store.queue.Row;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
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

    private final VirtualLoop loop = new VirtualLoop();
    private final Random random;
    private final Protocol protocol;
    private final RemovedRule removed;
    private final List<Integer> modes;
    private final List<Link> links = new ArrayList<>();
    private final List<Row> rows = new ArrayList<>();
    private final List<String> revisions = new ArrayList<>();
    /** A force-released holder runs on by design, so it is no witness against its successor. */
    private final Set<String> forced = new HashSet<>();

    private int requests;
    private boolean healed;

    record Granted(Hold hold, String claimId, int permits) {}

    Simulation(long seed, Protocol protocol, RemovedRule removed, List<Integer> modes) {
        random = new Random(seed);
        this.protocol = protocol;
        this.removed = removed;
        this.modes = modes;
    }

    Simulation run() {
        for (int i = 0; i < 3; i++) {
            LockEngine engine = client("c" + i, new HashSet<>());
            Link link = links.get(i);
            work(engine);
            work(engine);
            every(8000, () -> link.cut = link.faulty && !link.cut && random.nextBoolean());
        }
        LockEngine janitor = client("janitor", new HashSet<>());
        LockEngine operator = client("operator", forced);
        every(700, () -> janitor.ask(store -> store.reap(new Scope(NAME))));
        every(9000, () -> operator.forceRelease(NAME));
        loop.runFor(Duration.ofSeconds(30));

        healed = true;
        links.forEach(link -> link.faulty = link.cut = false);
        loop.runFor(Duration.ofSeconds(15));
        CompletableFuture<Outcome> last =
                janitor.acquire(request(modes.get(0), true)).outcome();
        loop.runFor(Duration.ofSeconds(1));
        if (!(last.getNow(null) instanceof Outcome.Acquired)) {
            violations.add("not free after healing: " + last.getNow(null));
        }
        return this;
    }

    private LockEngine client(String name, Set<String> reported) {
        Link link = new Link(loop, random);
        links.add(link);
        return new LockEngine(
                loop,
                protocol == Protocol.QUEUE
                        ? new QueueStore(loop, new SimulatedQueueTable(link, rows, removed, name, reported), name, name)
                        : new KeeperStore(loop, new SimulatedKeeperTable(link, revisions, removed, reported), name));
    }

    private void every(long atMostMillis, Runnable action) {
        loop.schedule(random.nextLong(atMostMillis * MILLI), () -> {
            if (!healed) {
                action.run();
                every(atMostMillis, action);
            }
        });
    }

    private AcquireRequest request(int permits, boolean tryOnce) {
        long holdAtLeast = random.nextInt(10) == 0 ? 200 * MILLI : 0;
        return new AcquireRequest(
                new ClaimSpec(NAME, "r" + ++requests, LEASE, 0, 0, tryOnce, permits),
                random.nextLong(500, 4000) * MILLI,
                holdAtLeast,
                0);
    }

    private void work(LockEngine engine) {
        if (healed) {
            return;
        }
        int permits = modes.get(random.nextInt(modes.size()));
        engine.acquire(request(permits, random.nextInt(6) == 0)).outcome().thenAccept(outcome -> {
            Runnable again = () -> loop.schedule(random.nextLong(60 * MILLI), () -> work(engine));
            if (outcome instanceof Outcome.Acquired acquired) {
                Hold hold = acquired.hold();
                handoffs += hold.info().id().contains(".") ? 1 : 0;
                check(new Granted(hold, hold.info().id().replaceFirst("\\..*", ""), permits));
                long time = random.nextLong((random.nextInt(8) == 0 ? 2500 : 30) * MILLI);
                loop.schedule(time, () -> hold.close().thenRun(again));
            } else {
                again.run();
            }
        });
    }

    private void check(Granted entering) {
        if (!forced.contains(entering.claimId()) && entering.hold().isValid()) {
            List<Granted> inside = grants.stream()
                    .filter(other -> other.hold().isValid() && !forced.contains(other.claimId()))
                    .toList();
            mostTogether = Math.max(mostTogether, inside.size() + 1);
            boolean mixed = inside.stream().anyMatch(other -> other.permits() != entering.permits());
            if (mixed || (entering.permits() > 0 && inside.size() >= entering.permits())) {
                violations.add("overlap: " + entering.hold().info() + " beside "
                        + inside.get(0).hold().info());
            }
            grants.stream()
                    .filter(earlier -> earlier.permits() == 1 || entering.permits() == 1)
                    .filter(earlier -> earlier.hold().info().token()
                            >= entering.hold().info().token())
                    .findFirst()
                    .ifPresent(earlier ->
                            violations.add("token: " + entering.hold().info() + " after "
                                    + earlier.hold().info()));
        }
        grants.add(entering);
    }
}
