package io.github.clickhouselock.faults;

import io.github.clickhouselock.support.ChildJvm;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Carries out a {@link Plan}: starts everything, applies load and faults, lets it settle and has the history judged. */
final class Run {
    private static final long PROGRESS_EVERY = TimeUnit.SECONDS.toNanos(30);

    private final Plan plan;
    private final List<Worker> workers = new ArrayList<>();

    private final Set<Violation.Kind> sought;
    private final long began = System.nanoTime();

    private Run(Plan plan, Set<Violation.Kind> sought) {
        this.plan = plan;
        this.sought = sought;
    }

    static Report of(Plan plan) throws Exception {
        return new Run(plan, Set.of()).execute();
    }

    /** Stops as soon as it has all of these, without settling, so the report's other violations mean nothing. */
    static Report until(Plan plan, Violation.Kind... sought) throws Exception {
        return new Run(plan, Set.of(sought)).execute();
    }

    private Report execute() throws Exception {
        Path directory = plan.newDirectory();
        try (Servers servers = new Servers(plan.protocol(), plan.onReplicas(), null);
                Nemesis nemesis = new Nemesis(plan, servers, workers)) {
            servers.createTable();
            for (int i = 0; i < Worker.COUNT; i++) {
                workers.add(new Worker(i, plan, servers, directory));
                workers.get(i).launch();
            }
            workers.forEach(Worker::awaitReady);
            if (!sought.isEmpty()) {
                Supplier<Report> soFar = () -> report(nemesis, List.of(), OptionalLong.empty(), Set.of(), directory);
                torment(nemesis, acquired -> soFar.get().findings().kinds().containsAll(sought));
                return soFar.get();
            }
            torment(
                    nemesis,
                    acquired -> acquired >= plan.acquisitions()
                            && nemesis.effective().size() >= plan.faults()
                            && (plan.isClassic()
                                    || hasEveryKindOfHold(
                                            report(nemesis, List.of(), OptionalLong.empty(), Set.of(), directory))));
            settle(nemesis);
            Set<String> marked = plan.isClassic() ? Set.of() : finishKeys(servers);
            // The workers still run, so a claim that one of them has forgotten and keeps renewing shows here.
            List<String> leftovers = servers.leftovers();
            OptionalLong counter = plan.isClassic() || !leftovers.isEmpty()
                    ? OptionalLong.empty()
                    : OptionalLong.of(servers.counter());
            return report(nemesis, leftovers, counter, marked, directory);
        } finally {
            workers.forEach(Worker::close);
        }
    }

    // They come by chance, so a short run goes on until they have.
    private static boolean hasEveryKindOfHold(Report soFar) {
        return soFar.extras().containsAll(List.of(Hold.Extra.values()))
                && soFar.findings().concurrency().getOrDefault(Workload.SEMAPHORE, 0) >= Workload.PERMITS
                && soFar.findings().concurrency().getOrDefault(Workload.MIXED, 0) > 1;
    }

    private Report report(
            Nemesis nemesis, List<String> leftovers, OptionalLong stored, Set<String> marked, Path directory) {
        History history =
                new History(all(JournalReader::holds), nemesis.healings(), all(JournalReader::errors), leftovers);
        MutationHistory mutations = new MutationHistory(all(JournalReader::mutations));
        CounterHistory counter =
                new CounterHistory(all(JournalReader::attempted), all(JournalReader::acknowledged), stored);
        KeyHistory keys = new KeyHistory(all(JournalReader::keyEvents), marked);
        return new Report(
                plan,
                history,
                all(JournalReader::extras),
                mutations,
                counter,
                keys,
                Stream.concat(nemesis.effective().stream(), standingFaults().stream())
                        .toList(),
                Checker.check(history, !plan.isClassic())
                        .and(mutations.violations())
                        .and(counter.violations())
                        .and(keys.violations()),
                TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - began),
                directory);
    }

    private void torment(Nemesis nemesis, LongPredicate isEnough) throws Exception {
        long deadline = System.nanoTime() + plan.timeLimit().toNanos();
        long nextProgressLine = System.nanoTime() + PROGRESS_EVERY;
        while (System.nanoTime() - deadline < 0) {
            long acquired = journals().mapToLong(JournalReader::acquisitions).sum();
            if (isEnough.test(acquired)) {
                return;
            }
            if (System.nanoTime() - nextProgressLine > 0) {
                nextProgressLine += PROGRESS_EVERY;
                System.err.printf(
                        "%s: %,d acquisitions, %d faults%n",
                        plan.protocol(), acquired, nemesis.effective().size());
            }
            nemesis.advance(plan.faultsDueAfter(acquired));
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

    /** Offers the unfinished keys again, as an inbox would its remaining files, and returns those that are marked. */
    private Set<String> finishKeys(Servers servers) throws InterruptedException {
        ChildJvm worker = workers.get(0).process();
        Patience.until(Checker.RECOVERY_LIMIT, () -> {
            List<String> left = new KeyHistory(all(JournalReader::keyEvents), servers.markedKeys()).unfinished();
            for (String key : left) {
                worker.send("offer " + key);
                worker.awaitLine("offered");
            }
            return left.isEmpty();
        });
        return servers.markedKeys();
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

    private <T> List<T> all(Function<JournalReader, List<T>> part) {
        return journals().flatMap(journal -> part.apply(journal).stream()).toList();
    }

    private Stream<JournalReader> journals() {
        return workers.stream().flatMap(worker -> worker.journals.stream());
    }
}
