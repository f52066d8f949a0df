package io.github.clickhouselock.faults;

import io.github.clickhouselock.LockException;
import io.github.clickhouselock.load.LoadRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** Carries out a {@link Plan} of loads: keeps the inbox filled through the faults, tidies up, and reads the rows. */
final class LoadRun {
    /** So few that two workers often have the same file. */
    private static final int WAITING_FILES = 5 * Worker.COUNT;

    private static final long PROGRESS_EVERY = TimeUnit.SECONDS.toNanos(30);
    private static final Duration SETTLING_LIMIT = Checker.RECOVERY_LIMIT.multipliedBy(2);

    private final Plan plan;
    private final Inbox inbox;
    private final List<Worker> workers = new ArrayList<>();
    private final Map<Integer, String> doubts = new TreeMap<>();
    private final long began = System.nanoTime();
    private int files;

    private interface Script {
        void play(Nemesis nemesis, LoadTarget target) throws Exception;
    }

    private LoadRun(Plan plan) throws IOException {
        this.plan = plan;
        inbox = new Inbox(plan.newDirectory());
        inbox.create();
    }

    static LoadReport of(Plan plan) throws Exception {
        LoadRun run = new LoadRun(plan);
        return run.execute((nemesis, target) -> {
            run.torment(
                    nemesis,
                    () -> run.loaded() >= plan.acquisitions()
                            && nemesis.effective().size() >= plan.faults());
            run.settle(nemesis, target);
        });
    }

    /** Stops as soon as it has this, without settling, so the report's other violations mean nothing. */
    static LoadReport until(Plan plan, Violation.Kind sought) throws Exception {
        LoadRun run = new LoadRun(plan);
        return run.execute((nemesis, target) -> run.torment(
                nemesis,
                () -> run.report(nemesis, target).violations().stream().anyMatch(each -> each.kind() == sought)));
    }

    private LoadReport execute(Script script) throws Exception {
        try (Servers servers = new Servers(plan.protocol(), plan.onReplicas(), plan.loadsReplicasIn());
                LoadTarget target = new LoadTarget(servers);
                Nemesis nemesis = new Nemesis(plan, servers, workers)) {
            servers.createTable();
            for (int i = 0; i < Worker.COUNT; i++) {
                workers.add(new Worker(i, plan, servers, inbox.directory()));
                workers.get(i).launch();
            }
            workers.forEach(Worker::awaitReady);
            script.play(nemesis, target);
            return report(nemesis, target);
        } finally {
            workers.forEach(Worker::close);
        }
    }

    private void torment(Nemesis nemesis, BooleanSupplier isEnough) throws Exception {
        long deadline = System.nanoTime() + plan.timeLimit().toNanos();
        long nextProgressLine = System.nanoTime() + PROGRESS_EVERY;
        while (System.nanoTime() - deadline < 0 && !isEnough.getAsBoolean()) {
            for (int waiting = inbox.waiting().size(); waiting < WAITING_FILES * plan.sendersOfAWorker(); waiting++) {
                inbox.add(files++);
            }
            if (System.nanoTime() - nextProgressLine > 0) {
                nextProgressLine += PROGRESS_EVERY;
                System.err.printf(
                        "%s: %,d loads, %d faults%n",
                        plan.protocol(), loaded(), nemesis.effective().size());
            }
            nemesis.advance(plan.faultsDueAfter(loaded()));
            Thread.sleep(100);
        }
    }

    private void settle(Nemesis nemesis, LoadTarget target) throws Exception {
        // A fault ends only when its victims have loaded again, so the inbox must not run dry before.
        while (!nemesis.isCalm()) {
            if (inbox.waiting().size() < WAITING_FILES / 2) {
                inbox.add(files++);
            }
            Thread.sleep(20);
        }
        nemesis.awaitCalm();
        long deadline = System.nanoTime() + SETTLING_LIMIT.toNanos();
        do {
            int before = loaded();
            Patience.until(Checker.RECOVERY_LIMIT, () -> inbox.waiting().isEmpty());
            tidy(target);
            // On replicas the backlog can take longer than the limit, which is for an inbox that stands still.
            if (loaded() > before) {
                deadline = System.nanoTime() + SETTLING_LIMIT.toNanos();
            }
        } while (loaded() < files && System.nanoTime() - deadline < 0);
        workers.forEach(worker -> worker.process().send("drain"));
        workers.forEach(worker -> worker.process().awaitLine("idle"));
        // What a dead process left is dropped only once its lease has run out.
        deadline = System.nanoTime() + Checker.RECOVERY_LIMIT.toNanos();
        while (!target.leftovers().isEmpty() && System.nanoTime() - deadline < 0) {
            tidy(target);
        }
    }

    private void tidy(LoadTarget target) throws IOException, InterruptedException {
        try {
            target.cleanup();
            for (LoadRecord load : target.inDoubt()) {
                int file = Integer.parseInt(load.id());
                doubts.put(file, load.reason());
                target.settle(load);
                inbox.offer(file);
            }
        } catch (LockException e) {
            // A server may still be finding its way back to Keeper. What stays undone is a violation.
            System.err.println("Could not tidy up yet: " + e.getMessage());
        }
        Thread.sleep(100);
    }

    private int loaded() {
        return LoadHistory.acknowledged(all(JournalReader::loads)).size();
    }

    private LoadReport report(Nemesis nemesis, LoadTarget target) {
        List<Fault> faults = nemesis.effective();
        LoadHistory history = new LoadHistory(
                files,
                all(JournalReader::loads),
                target.rows(),
                doubts,
                faults.contains(Fault.RESTART_CLICKHOUSE)
                        || (plan.onReplicas()
                                && !Collections.disjoint(
                                        faults, List.of(Fault.STOP_ZOOKEEPER, Fault.KILL_ZOOKEEPER_LEADER))),
                target.leftovers(),
                all(JournalReader::errors));
        return new LoadReport(
                plan, history, faults, TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - began), inbox.directory());
    }

    private <T> List<T> all(Function<JournalReader, List<T>> part) {
        return workers.stream()
                .flatMap(worker -> worker.journals.stream())
                .flatMap(journal -> part.apply(journal).stream())
                .toList();
    }
}
