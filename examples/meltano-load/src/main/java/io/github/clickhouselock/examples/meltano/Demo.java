package io.github.clickhouselock.examples.meltano;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Camel's load waits for a Meltano run, then copies only what that run left. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        var warehouse = new Warehouse();
        try (var loader = new Loader(warehouse, "30s")) {
            warehouse.receiveOrders(1000);
            CompletableFuture<Object> load;
            try (var meltano = new MeltanoRun(warehouse, loader.stateId())) {
                System.out.println("Meltano holds " + loader.stateId());
                load = loader.load();
                TimeUnit.SECONDS.sleep(2);
                warehouse.query(Warehouse.COPY_NEW_ORDERS);
                System.out.println("Meltano has loaded " + warehouse.loaded() + "; 500 more arrive");
                warehouse.receiveOrders(500);
            }
            load.get();
            System.out.println("The table has " + warehouse.loaded());
        }
    }
}
