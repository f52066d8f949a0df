package io.github.clickhouselock.load;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warehouse;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the loader's tests share. */
abstract class LoadFixture {
    @RegisterExtension
    final Fixture db = fixture();

    final Warehouse tables = new Warehouse(db);
    final LockClient client = db.client("a");
    final Loader loader = db.closing(new Loader(client));

    Fixture fixture() {
        return new Fixture(Protocol.QUEUE);
    }

    LoadRequest into(String table) {
        return LoadRequest.into(tables.name(table));
    }

    static LoadBody csv(String name, String text) {
        return LoadBody.text(text).named(name);
    }

    LoadResult append(String name, int from, int to) throws InterruptedException {
        return loader.load(into("events"), csv(name, Warehouse.events(from, to)));
    }

    List<LoadRecord> ledger() {
        return loader.list(tables.name("events"), "").toList();
    }

    Loader loaderBehind(FaultProxy proxy) {
        return db.closing(new Loader(db.client("b", proxy)));
    }

    static CompletableFuture<LoadResult> inBackground(Callable<LoadResult> load) {
        var result = new CompletableFuture<LoadResult>();
        new Thread(() -> {
                    try {
                        result.complete(load.call());
                    } catch (Exception e) {
                        result.completeExceptionally(e);
                    }
                })
                .start();
        return result;
    }

    /** As if the leases of a node had run out. */
    void expireLocksOf(String owner) {
        client.list("*").stream()
                .filter(claim -> claim.owner().equals(owner))
                .forEach(claim -> client.forceRelease(claim.name()));
    }
}
