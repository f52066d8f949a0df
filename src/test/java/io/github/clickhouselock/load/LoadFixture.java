package io.github.clickhouselock.load;

import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.support.DocumentedUser;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warehouse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the loader's tests share. */
abstract class LoadFixture {
    /** For a test that needs users, or uploads that are not read strictly, which the older server of CI lacks. */
    static final String WHOLE_SERVER = "whole-server";

    @RegisterExtension
    final Fixture db = fixture();

    final Warehouse tables = new Warehouse(db);
    final LockClient client = db.client("a");
    final Loader loader = db.closing(new Loader(client));

    Fixture fixture() {
        return DocumentedUser.fixture();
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
                    } catch (Exception | AssertionError e) {
                        result.completeExceptionally(e);
                    }
                })
                .start();
        return result;
    }

    /** A node of its own dies just before the first statement with this text reaches the server. */
    void dieAt(String statement, LoadRequest request, LoadBody... files) throws Exception {
        FaultProxy proxy = db.proxy();
        Loader dying = loaderBehind(proxy);
        AtomicBoolean died = new AtomicBoolean();
        proxy.chaos(sql -> {
            died.compareAndSet(false, sql.contains(statement));
            return died.get() ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE;
        });
        var load = inBackground(() -> files.length == 1
                ? dying.load(request, files[0])
                : dying.replace(request, List.of(files)).get(0));
        await().until(() -> died.get() || load.isDone());
        if (!died.get()) {
            throw new AssertionError("The load sent no " + statement + ", and gave " + load.join());
        }
        expireLocksOf("b");
    }

    /** The text of the statement that appends to one of the test's tables. */
    String moveInto(String table) {
        return "TO TABLE " + new TableName(db.database, tables.name(table)).sql();
    }

    /** The table that has the rows of the one unfinished load. */
    String head() {
        return db.database + "."
                + tables.leftovers().stream()
                        .filter(name -> name.contains("_committed"))
                        .findFirst()
                        .orElseThrow();
    }

    /** A node to which the server seems to have been restarted. */
    Loader afterRestart() {
        FaultProxy proxy = db.proxy();
        proxy.rewrite(sql -> sql.replace("toInt64(uptime()) WHERE", "toInt64(uptime()) + 1000 WHERE"));
        return db.closing(new Loader(db.client("successor", proxy)));
    }

    /** As if the minutes for which a table keeps its replaced parts were over. It must have {@code old_parts_lifetime = 0}. */
    void mergeAndForget(String table) {
        tables.sql("OPTIMIZE TABLE {t}" + table + " FINAL");
        await().until(() -> {
            tables.sql("ALTER TABLE {t}" + table + " DROP PARTITION ID 'none'");
            return tables.sql("SELECT count() FROM system.parts WHERE database = '" + db.database + "' AND table = '"
                            + tables.name(table) + "' AND NOT active")
                    .equals("0");
        });
    }

    boolean settle(String id, Settlement settlement) throws InterruptedException {
        return loader.settle(tables.name("events"), id, settlement);
    }

    /** As if the leases of a node had run out. */
    void expireLocksOf(String owner) {
        client.list("*").stream()
                .filter(claim -> claim.owner().equals(owner))
                .forEach(claim -> client.forceRelease(claim.name()));
    }

    /** What became of each: its rows, "skipped", or the message of its failure. */
    static List<String> appendAll(Loader node, LoadRequest request, LoadBody... files) throws InterruptedException {
        List<String> outcomes = new ArrayList<>();
        for (Feeds.Ended ended : node.feeds().appendAll(request, List.of(files))) {
            try {
                LoadResult result = ended.result();
                outcomes.add(result.skipped() ? "skipped" : Long.toString(result.rows()));
            } catch (RuntimeException e) {
                outcomes.add(e.getMessage());
            }
        }
        return outcomes;
    }
}
