package io.github.clickhouselock.faults;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** Deals faults from shuffled rounds. They overlap, but each worker and the servers suffer one at a time. */
final class Nemesis implements AutoCloseable {
    private static final int SERVER_LANE = Worker.COUNT;

    private final List<Fault> kinds;
    private final Servers servers;
    private final List<Worker> workers;
    private final Random random;
    // Apart, so that a fault that has to be repeated does not change the rounds.
    private final Random retries;
    private final Deque<Fault> round = new ArrayDeque<>();
    private final List<ExecutorService> lanes = Stream.generate(Executors::newSingleThreadExecutor)
            .limit(SERVER_LANE + 1)
            .toList();
    private final List<Future<?>> pending = new ArrayList<>();
    private final Queue<Fault> effective = new ConcurrentLinkedQueue<>();
    private final Queue<Fault> missed = new ConcurrentLinkedQueue<>();
    private final Queue<History.Healing> healings = new ConcurrentLinkedQueue<>();
    private int dealt;

    Nemesis(Plan plan, Servers servers, List<Worker> workers) {
        this.servers = servers;
        this.workers = workers;
        kinds = plan.kinds().stream()
                .filter(fault -> fault.target != Fault.Target.STANDING)
                .toList();
        random = new Random(plan.seed());
        retries = new Random(~plan.seed());
    }

    /** Starts another fault if fewer than this many have taken effect or are under way. */
    void advance(long wanted) throws ExecutionException, InterruptedException {
        for (Future<?> done : pending.stream().filter(Future::isDone).toList()) {
            done.get();
            pending.remove(done);
        }
        if (pending.size() >= 2 * lanes.size()) {
            return;
        }
        Fault again = missed.poll();
        if (again != null) {
            start(again, retries);
        } else if (dealt < wanted) {
            if (round.isEmpty()) {
                List<Fault> shuffled = new ArrayList<>(kinds);
                Collections.shuffle(shuffled, random);
                round.addAll(shuffled);
            }
            dealt++;
            start(round.remove(), new Random(random.nextLong()));
        }
    }

    boolean isCalm() {
        return pending.stream().allMatch(Future::isDone);
    }

    void awaitCalm() throws ExecutionException, InterruptedException {
        for (Future<?> fault : pending) {
            fault.get();
        }
    }

    List<Fault> effective() {
        return List.copyOf(effective);
    }

    List<History.Healing> healings() {
        return List.copyOf(healings);
    }

    private void start(Fault fault, Random dice) {
        int millis = dice.nextInt(4) == 0 ? Workload.LEASE_MILLIS + 800 : 600 + dice.nextInt(600);
        int victim = fault == Fault.SATURATED_POOL ? Worker.POOLED : dice.nextInt(Worker.COUNT);
        boolean onServer = fault.target == Fault.Target.SERVER;
        List<Worker> hit = onServer ? workers : List.of(workers.get(victim));
        pending.add(lanes.get(onServer ? SERVER_LANE : victim).submit(() -> {
            boolean tookEffect = onServer
                    ? inflictOnServer(fault, millis, dice)
                    : new WorkerFaults(workers.get(victim), workers, millis, dice.nextLong()).inflict(fault);
            long healed = System.nanoTime();

            healings.add(new History.Healing(
                    fault, hit.stream().map(worker -> worker.index).toList(), healed));
            (tookEffect ? effective : missed).add(fault);
            return Patience.until(
                    Checker.RECOVERY_LIMIT,
                    () -> hit.stream()
                            .allMatch(worker -> worker.journals.stream()
                                    .anyMatch(journal ->
                                            !journal.completedSince(healed).isEmpty())));
        }));
    }

    private boolean inflictOnServer(Fault fault, int millis, Random dice) throws Exception {
        return switch (fault) {
            case TOO_MANY_PARTS -> servers.stopMerges(millis);
            case FORCED_MERGE -> servers.forceMerges(millis);
            case STOP_ZOOKEEPER -> {
                servers.ensemble.stop(millis);
                yield true;
            }
            case KILL_ZOOKEEPER_LEADER -> {
                servers.ensemble.killLeader(millis);
                yield true;
            }
            case OVERLOADED_SERVER -> servers.overload(dice.nextInt(Math.max(2, servers.all.size())), millis, workers);
            case RESTART_CLICKHOUSE -> {
                servers.restart(dice.nextInt(Math.max(2, servers.all.size())));
                yield true;
            }
            default -> throw new IllegalArgumentException(fault.name());
        };
    }

    @Override
    public void close() {
        lanes.forEach(ExecutorService::shutdownNow);
    }
}
