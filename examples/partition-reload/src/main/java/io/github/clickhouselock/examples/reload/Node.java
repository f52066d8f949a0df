package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.camel.impl.DefaultCamelContext;

/** One node, in a JVM of its own. The arguments are its name, the shared folder, and whether to use the lock. */
public final class Node {
    static final String SERVER_URL = "WEATHER_SERVER_URL";

    private Node() {}

    public static void main(String[] args) throws Exception {
        String serverUrl = Objects.requireNonNull(System.getenv(SERVER_URL), SERVER_URL);
        Path home = Path.of(args[1]);
        var traps = new Traps(serverUrl, home);
        var table = new WeatherTable(traps);

        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(serverUrl);
        locks.setOwner(args[0]);
        var camel = new DefaultCamelContext();
        camel.addComponent("clickhouse-lock", locks);
        camel.addRoutes(Boolean.parseBoolean(args[2]) ? new InboxRoutes(home, table) : new UnlockedRoutes(home, table));
        camel.start();
        System.out.println("is up as process " + ProcessHandle.current().pid());

        // Input ends when the demo does, however it ends.
        while (System.in.read() >= 0) {
            traps.resume();
        }
        Runtime.getRuntime().halt(0);
    }
}
