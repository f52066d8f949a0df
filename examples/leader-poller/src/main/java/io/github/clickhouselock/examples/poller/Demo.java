package io.github.clickhouselock.examples.poller;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.nio.file.Files;
import java.nio.file.Path;

/** Two nodes watch one inbox. The leader stops, and then a lock goes stale. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        Path folder = Files.createTempDirectory(Files.createDirectories(Path.of(args[0])), "poller-");
        ClickHouseServer server = ClickHouseServer.shared();
        String url = server.serverUrl(server.createDatabase());

        try (var first = new Node("node-1", url, folder)) {
            deliverAndWait(folder, "monday.csv", "node-1");
            try (var second = new Node("node-2", url, folder)) {
                System.out.println("node-2 is up, and waits in line.");
                deliverAndWait(folder, "tuesday.csv", "node-1");

                System.out.println("Stopping node-1.");
                first.close();
                deliverAndWait(folder, "wednesday.csv", "node-2");

                System.out.println("Another program takes a lock and goes away.");
                Surroundings.abandonALock(url);
                waitFor(folder.resolve("alerts"));
            }
        }
    }

    private static void deliverAndWait(Path folder, String file, String node) throws Exception {
        Surroundings.deliver(folder, file);
        waitFor(folder.resolve("done").resolve(node).resolve(file));
    }

    private static void waitFor(Path path) throws InterruptedException {
        for (int tries = 0; !Files.exists(path); tries++) {
            if (tries == 300) {
                throw new IllegalStateException("Expected " + path);
            }
            Thread.sleep(100);
        }
    }
}
