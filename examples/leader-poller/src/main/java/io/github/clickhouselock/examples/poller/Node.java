package io.github.clickhouselock.examples.poller;

import java.nio.file.Path;
import org.apache.camel.main.Main;

/** camel-main with the settings that differ between nodes. A deployment would run Camel's own Main class. */
final class Node implements AutoCloseable {
    private final Main main = new Main();

    Node(String name, String serverUrl, Path folder) {
        main.addOverrideProperty("camel.main.name", name);
        main.addOverrideProperty("camel.component.clickhouse-lock.serverUrl", serverUrl);
        main.addOverrideProperty("camel.component.clickhouse-lock.owner", name);
        main.addOverrideProperty("folder", folder.toString());
        main.addOverrideProperty("alert.delay", "500");
        main.start();
    }

    @Override
    public void close() {
        main.stop();
    }
}
