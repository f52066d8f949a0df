package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.StoreException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Supplier;

/** Everything that goes wrong or happens beside the loads of one history, as its seed decides. */
final class Faults {
    static final List<String> PARTITIONS = List.of("a", "b");

    private final Random random;
    private final ModelServer server;
    private final Scheduler scheduler;
    private final Mode mode;
    /** Each history has some kinds of fault often, and others not at all, which finds more than an even mix. */
    private final Map<Kind, Double> chances = new EnumMap<>(Kind.class);

    private final Map<Network.Write, Double> lateness = new EnumMap<>(Network.Write.class);
    private final List<Supplier<?>> onTheirWay = new ArrayList<>();
    final List<Node> nodes = new ArrayList<>();
    final List<String> othersRows = new ArrayList<>();
    /** Whether a holder is to lose its lock just after its plan has passed the guard, which an even mix makes too rare. */
    boolean stallsAPlan;

    private TableLock job;

    /** With how often it happens at a step, at most. */
    enum Kind {
        PAUSE(0.6),
        CRASH(0.1),
        LOST_REQUEST(0.05),
        LOST_REPLY(0.1),
        DUPLICATE(0.2),
        SWALLOWED(0.1),
        ARRIVAL(0.3),
        ARRIVAL_IN_LISTING(2),
        EXPIRY(0.2),
        FORCE_RELEASE(0.6),
        RESTART(0.3),
        REPLICA(0.3),
        MERGE(0.2),
        AGEING(0.1),
        WRITER(0.2),
        JOB(0.2);

        private final double most;

        Kind(double most) {
            this.most = most;
        }
    }

    /** Unwinds a node that has died. */
    static final class Death extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Death() {
            super(null, null, false, false);
        }
    }

    Faults(Random random, ModelServer server, Scheduler scheduler, Mode mode) {
        this.random = random;
        this.server = server;
        this.scheduler = scheduler;
        this.mode = mode;
        for (Kind kind : Kind.values()) {
            chances.put(
                    kind,
                    random.nextBoolean() && kind != Kind.PAUSE && kind != Kind.ARRIVAL_IN_LISTING
                            ? 0
                            : kind.most * random.nextDouble());
        }
        for (Network.Write kind : Network.Write.values()) {
            lateness.put(kind, random.nextBoolean() ? 0 : 0.8 * random.nextDouble());
        }
    }

    private boolean happens(Kind kind) {
        return random.nextDouble() < chances.get(kind);
    }

    private <T> T anyOf(List<T> some) {
        return some.get(random.nextInt(some.size()));
    }

    /** For one life of one node. */
    Network network() {
        return new Network() {
            private boolean isDead;

            @Override
            public void step() {
                // Most of the rules are about what follows a commit.
                isDead |= happens(Kind.CRASH) && (server.hasCommitted() || random.nextInt(8) == 0);
                if (isDead) {
                    throw new Death();
                }
                meanwhile();
                if (happens(Kind.PAUSE)) {
                    scheduler.step();
                }
            }

            @Override
            public <T> T read(Supplier<T> query) {
                step();
                failIf(happens(Kind.LOST_REQUEST));
                T answer = query.get();
                step();
                return answer;
            }

            @Override
            public <T> Optional<T> write(Write kind, Supplier<T> statement) {
                step();
                failIf(happens(Kind.LOST_REQUEST));
                if (kind == Write.LAST_MOVE && happens(Kind.SWALLOWED)) {
                    return Optional.empty();
                }
                boolean isLate = random.nextDouble() < lateness.get(kind);
                if (isLate || happens(Kind.DUPLICATE)) {
                    onTheirWay.add(statement);
                }
                failIf(isLate);
                T answer = statement.get();
                step();
                failIf(happens(Kind.LOST_REPLY));
                return Optional.of(answer);
            }

            @Override
            public void afterTheGuardOfAPlan() {
                if (stallsAPlan) {
                    stallsAPlan = false;
                    nodes.forEach(server.locks::forceRelease);
                    server.witness.sawForceRelease();
                    int published = server.witness.publishes;
                    for (int turns = 0; turns < 50 && server.witness.publishes == published; turns++) {
                        scheduler.step();
                    }
                    nodes.forEach(server.locks::forceRelease);
                }
            }

            @Override
            public void deliverSome() {
                // The rules are about what a holder of the lock sees.
                boolean matters = server.locks.isBusy() || random.nextInt(8) == 0;
                while (matters && happens(Kind.ARRIVAL_IN_LISTING) && deliver()) {
                    server.now++;
                }
            }
        };
    }

    private static void failIf(boolean fails) {
        if (fails) {
            throw StoreException.unavailable("No reply");
        }
    }

    private boolean deliver() {
        if (onTheirWay.isEmpty()) {
            return false;
        }
        try {
            var unused = onTheirWay.remove(random.nextInt(onTheirWay.size())).get();
        } catch (StoreException refused) {
            // Nobody waits for its answer.
        }
        return true;
    }

    private void meanwhile() {
        server.now += 1_001;
        if (happens(Kind.ARRIVAL) && (server.running.isEmpty() || random.nextBoolean())) {
            deliver();
        } else if (!server.running.isEmpty() && happens(Kind.ARRIVAL)) {
            server.advance(anyOf(server.running));
        }
        if (happens(Kind.RESTART) && (!server.running.isEmpty() || random.nextInt(20) == 0)) {
            server.restart(random.nextBoolean());
        }
        if (happens(Kind.EXPIRY) && random.nextInt(4) == 0) {
            server.now += 11 * ModelServer.SECOND;
            server.locks.expireLeasesOf(anyOf(nodes));
        }
        if (happens(Kind.FORCE_RELEASE) && random.nextInt(4) == 0) {
            server.locks.forceRelease(anyOf(nodes));
            server.witness.sawForceRelease();
        }
        if (happens(Kind.REPLICA)) {
            server.meanwhile(random);
        }
        if (happens(Kind.MERGE)) {
            server.events.merge(anyOf(PARTITIONS));
            server.total.merge(ModelServer.ALL);
        }
        if (happens(Kind.AGEING) && anyOf(List.of(server.events, server.total)).forgetReplaced()) {
            server.witness.sawEvidenceGo();
        }
        // A replacement is meant to erase what a writer without the lock adds at that moment.
        if (mode == Mode.APPEND && happens(Kind.WRITER)) {
            insert();
        }
        if (job != null && random.nextInt(3) == 0) {
            endJob();
        } else if (job == null && happens(Kind.JOB)) {
            beginJob();
        }
    }

    String insert() {
        String row = "other#" + othersRows.size();
        othersRows.add(row);
        server.insert(anyOf(PARTITIONS), row);
        return row;
    }

    /** Other work under the table's lock. */
    private void beginJob() {
        job = server.locks.tryLock(this, () -> {});
        if (job != null) {
            server.finishRunning(statement -> true);
            server.witness.sawJob(true);
            if (random.nextInt(3) == 0) {
                server.witness.sawJobWrite(insert());
            }
        }
    }

    private void endJob() {
        server.witness.sawJob(false);
        job.close();
        job = null;
    }

    /** What is on its way may still arrive at any later step. */
    void heal() {
        if (job != null) {
            endJob();
        }
        nodes.forEach(server.locks::expireLeasesOf);
        stallsAPlan = false;
        server.heal();
        lateness.replaceAll((kind, chance) -> 0.0);
        chances.replaceAll((kind, chance) -> kind == Kind.ARRIVAL ? 0.2 : 0);
    }

    void deliverAll() {
        while (deliver()) {
            server.finishRunning(statement -> true);
        }
    }
}
