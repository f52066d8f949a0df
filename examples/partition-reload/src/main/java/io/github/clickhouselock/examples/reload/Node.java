package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.net.URI;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.camel.impl.DefaultCamelContext;

/** One node, in a JVM of its own. The arguments are its name, the shared folder, and whether to use the lock. */
public final class Node {
    static final String SERVER_URL = "CLICKHOUSE_URL";

    private Node() {}

    public static void main(String[] args) throws Exception {
        String serverUrl = Objects.requireNonNull(System.getenv(SERVER_URL), SERVER_URL);
        Path home = Path.of(args[1]);

        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(serverUrl);
        locks.setOwner(args[0]);
        var camel = new DefaultCamelContext();
        camel.addComponent("clickhouse-lock", locks);
        camel.addRoutes(
                Boolean.parseBoolean(args[2])
                        ? new InboxRoutes(home)
                        : new UnlockedRoutes(
                                home, URI.create(serverUrl).getPath().substring(1)));
        camel.start();
        System.out.println("is up as process " + ProcessHandle.current().pid());

        // Input ends when the demo does, however it ends.
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }
}
