package io.github.clickhouselock.examples.reload;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** The demo's script. Workers pause at chosen steps, so what each act shows does not depend on timing. */
final class Acts {
    private final List<WorkerProcess> workers;
    private final WeatherFile file;
    private final WeatherTable table;
    private final Timeline timeline;
    private final String firstMonth;

    Acts(List<WorkerProcess> workers, WeatherFile file, WeatherTable table, Timeline timeline) {
        this.workers = workers;
        this.file = file;
        this.table = table;
        this.timeline = timeline;
        this.firstMonth = file.months().get(0);
    }

    void withoutTheLock() throws SQLException, InterruptedException {
        begin("1. No lock. Each worker drops a month's partition, then inserts the month again.");
        table.createEmpty();
        workers.forEach(worker -> worker.reloadAndPause(ReloadRoutes.UNLOCKED, firstMonth, Step.DROPPED));
        timeline.await(Step.DROPPED, workers.size());
        workers.forEach(WorkerProcess::resume);
        timeline.await(Step.DONE, workers.size());
        timeline.note(firstMonth, table.totals(firstMonth).toString());

        timeline.note("", "The other months, with no pauses. Rows in each:");
        reloadOtherMonths(
                ReloadRoutes.UNLOCKED,
                month -> "%3d".formatted(table.totals(month).rows()));

        Totals totals = table.totals();
        timeline.note("RESULT", "%s: %,d duplicates".formatted(totals, totals.rows() - totals.days()));
        check(totals.rows() > totals.days(), "Expected duplicates without the lock");
    }

    void withTheLock() throws SQLException, InterruptedException {
        begin("2. The same route inside ClickHouseLockPolicy, with one lock a month.");
        table.createEmpty();
        workers.forEach(worker -> worker.reloadAndPause(ReloadRoutes.LOCKED, firstMonth, Step.DROPPED));
        timeline.await(Step.ASKED, workers.size());
        for (int turn = 0; turn < workers.size(); turn++) {
            named(timeline.await(Step.DROPPED, turn + 1).get(turn).worker()).resume();
        }
        timeline.await(Step.DONE, workers.size());
        timeline.note(firstMonth, table.totals(firstMonth).toString());
        checkHoldersTookTurns();

        timeline.note("", "The other months, with no pauses. The order in which workers held each:");
        reloadOtherMonths(ReloadRoutes.LOCKED, month -> checkHoldersTookTurns());
        checkTableMatchesFile();
    }

    void withAKilledWorker() throws InterruptedException {
        begin("3. A worker is killed half-way through a month, holding the lock.");
        String month = file.months().get(file.months().size() / 2);
        WorkerProcess victim = workers.get(0);
        victim.reloadAndPause(ReloadRoutes.LOCKED, month, Step.INSERTED);
        timeline.await(Step.INSERTED, 1);
        Totals damaged = table.totals();
        timeline.note("table", damaged.toString());
        check(damaged.rows() < file.totals().rows(), "Expected a half-loaded month");

        workers.get(1).reload(ReloadRoutes.LOCKED, month);
        timeline.await(Step.ASKED, 2);
        victim.kill();
        timeline.note(victim.name(), "KILLED with SIGKILL; its lease has to run out");

        timeline.await(Step.DONE, 1);
        Event report = timeline.await(Step.REAPED, 1).get(0);
        checkTableMatchesFile();
        check(report.text().contains(victim.name()), "Expected the cleanup consumer to name " + victim.name());
    }

    /** Has all workers reload each month at once, and prints a line a year with one summary a month. */
    private void reloadOtherMonths(String route, Function<String, String> summary) throws InterruptedException {
        Map<String, List<String>> years = file.months().stream()
                .collect(groupingBy(month -> month.substring(0, "yyyy".length()), TreeMap::new, toList()));
        timeline.note("", "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec");
        for (Map.Entry<String, List<String>> year : years.entrySet()) {
            List<String> cells = new ArrayList<>();
            for (String month : year.getValue()) {
                cells.add(month.equals(firstMonth) ? "   " : reloadEverywhere(route, month, summary));
            }
            timeline.note(year.getKey(), String.join(" ", cells));
        }
    }

    private String reloadEverywhere(String route, String month, Function<String, String> summary)
            throws InterruptedException {
        timeline.endScene();
        workers.forEach(worker -> worker.reload(route, month));
        timeline.await(Step.DONE, workers.size());
        String cell = summary.apply(month);
        timeline.endScene();
        return cell;
    }

    /** Returns the workers' numbers in the order in which they held the lock. */
    private String checkHoldersTookTurns() {
        List<Event> events = timeline.endScene();
        int inside = 0;
        for (Event event : events) {
            if (event.step() == Step.ENTERED) {
                inside++;
                check(inside == 1, "Two workers held one lock: " + events);
            } else if (event.step() == Step.LEAVING) {
                inside--;
            }
        }
        return events.stream()
                .filter(event -> event.step() == Step.ENTERED)
                .map(event -> Integer.toString(workers.indexOf(named(event.worker())) + 1))
                .collect(joining());
    }

    private void checkTableMatchesFile() {
        Totals totals = table.totals();
        timeline.note("RESULT", totals.toString());
        check(totals.equals(file.totals()), "Expected " + file.totals());
    }

    private WorkerProcess named(String name) {
        return workers.stream()
                .filter(worker -> worker.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private void begin(String title) {
        timeline.endScene();
        System.out.println("\n" + title);
    }

    private static void check(boolean condition, String failure) {
        if (!condition) {
            throw new IllegalStateException(failure);
        }
    }
}
