package io.github.clickhouselock.examples.meltano;

import java.util.concurrent.CompletableFuture;
import org.apache.camel.main.Main;

/** The Camel side: camel-main with {@link LoadRoutes}. */
final class Loader implements AutoCloseable {
    private final Main main = new Main();

    Loader(Warehouse warehouse, String timeout) {
        main.addOverrideProperty("camel.component.clickhouse-lock.serverUrl", warehouse.serverUrl());
        main.addOverrideProperty("load.timeout", timeout);
        main.configure().addRoutesBuilder(new LoadRoutes(warehouse::query));
        main.start();
    }

    String stateId() {
        return main.getCamelContext().resolvePropertyPlaceholders("{{state.id}}");
    }

    CompletableFuture<Object> load() throws Exception {
        return main.getCamelTemplate().asyncSendBody("direct:load", "");
    }

    @Override
    public void close() {
        main.stop();
    }
}
