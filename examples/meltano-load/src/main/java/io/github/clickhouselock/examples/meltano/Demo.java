package io.github.clickhouselock.examples.meltano;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Camel goes on from Meltano's bookmark, and advances it without undoing a state that Meltano saves meanwhile. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        var warehouse = new Warehouse();
        try (var loader = new Loader(warehouse, "30s")) {
            warehouse.receiveOrders(1500);
            try (var meltano = new MeltanoStateWrite(warehouse, loader.stateId())) {
                meltano.complete(1000, 40);
            }
            System.out.println("Meltano's bookmarks: " + warehouse.bookmarks());

            CompletableFuture<Object> load;
            try (var meltano = new MeltanoStateWrite(warehouse, loader.stateId())) {
                System.out.println("Meltano holds " + loader.stateId() + " to save its state");
                load = loader.load();
                TimeUnit.SECONDS.sleep(1);
                meltano.complete(1000, 70);
                System.out.println("Meltano has saved: " + warehouse.bookmarks());
            }
            load.get();
            System.out.println("Camel copied " + warehouse.loaded() + ". The bookmarks: " + warehouse.bookmarks());
            if (!warehouse.bookmarks().equals("orders 1500, customers 70")) {
                throw new IllegalStateException("Expected the bookmarks to keep both Camel's and Meltano's progress");
            }
        }
    }
}
