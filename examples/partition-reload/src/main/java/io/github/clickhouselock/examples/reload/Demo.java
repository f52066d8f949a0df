package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Starts ClickHouse and three workers, then plays the {@link Acts}. The argument is a directory for workers' logs. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        Path logs = Files.createDirectories(Path.of(args[0]));
        var timeline = new Timeline();
        ClickHouseServer server = ClickHouseServer.shared();
        timeline.note("server", "ClickHouse " + server.query("SELECT version()") + " at " + server.url());
        String url = server.serverUrl(server.createDatabase());

        try (var first = new WorkerProcess("worker-1", url, logs, timeline);
                var second = new WorkerProcess("worker-2", url, logs, timeline);
                var third = new WorkerProcess("worker-3", url, logs, timeline);
                var table = new WeatherTable(url)) {
            var file = WeatherFile.read();
            timeline.note("file", file.totals() + ", in " + file.months().size() + " months");
            List<WorkerProcess> workers = List.of(first, second, third);
            timeline.await(Step.READY, workers.size());
            timeline.print();

            var acts = new Acts(workers, file, table, timeline);
            acts.withoutTheLock();
            acts.withTheLock();
            acts.withAKilledWorker();
        }
        System.out.println("\nEvery count is as expected.");
    }
}
