package io.github.clickhouselock.faults;

import io.github.clickhouselock.Protocol;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Carries out a {@link Plan}: starts everything, applies load and faults, lets it settle and has the history judged. */
final class Run {
    private static final long PROGRESS_EVERY = TimeUnit.SECONDS.toNanos(30);

    private final Plan plan;
    private final List<Worker> workers = new ArrayList<>();

    private Run(Plan plan) {
        this.plan = plan;
    }

    static Report of(Plan plan) throws Exception {
        return new Run(plan).execute();
    }

    private Report execute() throws Exception {
        long began = System.nanoTime();
        Path directory = Files.createTempDirectory(
                Files.createDirectories(Path.of("target", "faults")), plan.protocol() + "-" + plan.seed() + "-");
        try (Servers servers = new Servers(plan.protocol());
                Nemesis nemesis = new Nemesis(plan, servers, workers)) {
            servers.createTable();
            for (int i = 0; i < Worker.COUNT; i++) {
                workers.add(new Worker(i, plan, servers, directory));
                workers.get(i).launch();
            }
            workers.forEach(Worker::awaitReady);
            torment(nemesis);
            settle(nemesis);
            // The workers still run, so a claim that one of them has forgotten and keeps renewing shows here.
            List<String> leftovers = servers.leftovers();
            History history = new History(
                    journals().flatMap(journal -> journal.holds().stream()).toList(),
                    nemesis.healings(),
                    journals().flatMap(journal -> journal.errors().stream()).toList(),
                    leftovers);
            return new Report(
                    plan,
                    history,
                    Stream.concat(nemesis.effective().stream(), standingFaults().stream())
                            .toList(),
                    Checker.check(history, plan.protocol() != Protocol.CLASSIC),
                    TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - began),
                    directory);
        } finally {
            workers.forEach(Worker::close);
        }
    }

    // Faults keep step with acquisitions, so that neither target is met in the absence of the other.
    private void torment(Nemesis nemesis) throws Exception {
        long deadline = System.nanoTime() + plan.timeLimit().toNanos();
        long nextProgressLine = System.nanoTime() + PROGRESS_EVERY;
        while (System.nanoTime() - deadline < 0) {
            long acquired = journals().mapToLong(JournalReader::acquisitions).sum();
            if (acquired >= plan.acquisitions() && nemesis.effective().size() >= plan.faults()) {
                return;
            }
            if (System.nanoTime() - nextProgressLine > 0) {
                nextProgressLine += PROGRESS_EVERY;
                System.err.printf(
                        "%s: %,d acquisitions, %d faults%n",
                        plan.protocol(), acquired, nemesis.effective().size());
            }
            nemesis.advance(Math.min(plan.faults(), 1 + acquired * plan.faults() / plan.acquisitions()));
            Thread.sleep(50);
        }
    }

    private void settle(Nemesis nemesis) throws Exception {
        nemesis.awaitCalm();
        long healed =
                nemesis.healings().stream().mapToLong(History.Healing::at).max().orElse(Long.MIN_VALUE);
        Patience.until(Checker.RECOVERY_LIMIT, () -> namesCompletedSince(healed) == plan.names());
        workers.forEach(worker -> worker.process().send("drain"));
        workers.forEach(worker -> worker.process().awaitLine("idle"));
    }

    private long namesCompletedSince(long time) {
        return journals()
                .flatMap(journal -> journal.completedSince(time).stream())
                .distinct()
                .count();
    }

    private List<Fault> standingFaults() {
        List<Fault> faults = new ArrayList<>();
        for (Worker worker : workers) {
            for (JournalReader journal : worker.journals) {
                if (journal.acquisitions() > 0) {
                    faults.add(Fault.OTHER_TIME_ZONE);
                    if (worker.isHostile()) {
                        faults.add(Fault.HOSTILE_PROFILE);
                    }
                }
            }
        }
        return faults;
    }

    private Stream<JournalReader> journals() {
        return workers.stream().flatMap(worker -> worker.journals.stream());
    }
}
