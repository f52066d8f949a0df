package io.github.clickhouselock.camel;

import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import org.apache.camel.CamelContext;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.spi.CamelEvent;
import org.apache.camel.support.EventNotifierSupport;

/** A node that runs the README's inbox route, in the test's JVM or in one of its own. */
final class ReadmeNode {
    static final String LOADED = "loaded";

    private ReadmeNode() {}

    /** {@code afterLoad} runs when an attempt at a load has ended, and before its file is moved. */
    static CamelContext start(Path classes, Path home, String serverUrl, String owner, Runnable afterLoad)
            throws Exception {
        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(serverUrl);
        locks.setOwner(owner);
        var node = new DefaultCamelContext();
        node.getPropertiesComponent().addInitialProperty("readme.folder", home.toString());
        node.addComponent(ClickHouseLockComponent.SCHEME, locks);
        node.getManagementStrategy().addEventNotifier(new EventNotifierSupport() {
            @Override
            public void notify(CamelEvent event) {
                if (event instanceof CamelEvent.ExchangeSentEvent sent
                        && sent.getEndpoint() instanceof ClickHouseLockEndpoint) {
                    afterLoad.run();
                }
            }
        });
        node.addRoutes(Printed.routes(classes, "Routes"));
        node.start();
        return node;
    }

    /** Stands still after its first load, until it is killed or the test's JVM ends. */
    public static void main(String[] args) throws Exception {
        start(Path.of(args[0]), Path.of(args[1]), args[2], "victim", () -> {
            System.out.println(LOADED);
            new Semaphore(0).acquireUninterruptibly();
        });
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }
}
