package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Statements;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.LambdaRouteBuilder;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.ScheduledPollConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The idempotent repository, called directly and in each way that Camel calls it. */
abstract class RepositoryContract {
    private static final Predicate<String> MARKS =
            Statements.WRITE.and(sql -> sql.contains("_keys") && sql.contains("inbox:"));

    @RegisterExtension
    final Fixture db;

    final FaultProxy proxy;
    private final List<String> loaded = new CopyOnWriteArrayList<>();

    @TempDir
    Path inbox;

    RepositoryContract(Fixture db) {
        this.db = db;
        proxy = db.proxy();
    }

    ClickHouseIdempotentRepository node(String url, String options, LambdaRouteBuilder routes) throws Exception {
        CamelContext context = db.closing(new DefaultCamelContext());
        context.addComponent(ClickHouseLockComponent.SCHEME, db.component(url));
        var repository = new ClickHouseIdempotentRepository("clickhouse-lock:inbox" + options);
        context.getRegistry().bind("files", repository);
        RouteBuilder.addRoutes(context, routes);
        context.start();
        repository.start();
        return repository;
    }

    ClickHouseIdempotentRepository node(String options) throws Exception {
        return node(db.server.url(), options, r -> {});
    }

    private ClickHouseIdempotentRepository proxied(String options) throws Exception {
        return node(proxy.url(), options, r -> {});
    }

    @Test
    void aKeyIsNewOnceAndAskingAboutADoneOrBusyOneWritesNothing() throws Exception {
        var a = node("");
        var b = proxied("");
        String done = "it's é/" + "x".repeat(3000);
        assertThat(a.add(done)).isTrue();
        assertThat(a.add("busy")).isTrue();
        a.confirm(done);
        proxy.clearStatements();
        for (String key : List.of(done, "busy")) {
            assertThat(a.add(key)).isFalse();
            assertThat(b.add(key)).isFalse();
            assertThat(b.contains(key)).isTrue();
        }
        assertThat(b.contains(done + "y")).isFalse();
        assertThat(proxy.statements()).isNotEmpty().noneMatch(Statements.WRITE);
        assertThat(a.remove("busy")).isTrue();
        assertThat(a.remove(done)).isTrue();
        assertThat(List.of(b.add("busy"), b.add(done))).containsOnly(true);
        b.confirm(done);
        b.clear();
        assertThat(List.of(a.add("busy"), a.add(done))).containsOnly(true);
        a.clear();
    }

    @Test
    void aKeyThatIsFinishedBetweenTheFirstLookAndTheLeaseIsNotStartedAgain() throws Exception {
        var slow = proxied("");
        var fast = node("");
        Gate claim = proxy.holdRequest(Statements.WRITE.and(sql -> sql.contains("f1")));
        CompletableFuture<Boolean> late = CompletableFuture.supplyAsync(() -> slow.add("f1"));
        claim.awaitArrival();
        assertThat(fast.add("f1")).isTrue();
        fast.confirm("f1");
        await().until(() -> db.client("observer").list("inbox").isEmpty());
        claim.open();
        assertThat(get(late)).isFalse();
    }

    @Test
    void aCutOffNodesKeyFreesItselfAndItsConfirmIsNotSilent() throws Exception {
        var cutOff = proxied("?lease=2s");
        var other = node("");
        assertThat(cutOff.add("f1")).isTrue();
        proxy.cut();
        assertThatThrownBy(() -> cutOff.add("f2")).isInstanceOf(LockStoreException.class);
        assertThatThrownBy(() -> cutOff.contains("f2")).isInstanceOf(LockStoreException.class);
        await().until(() -> other.add("f1"));
        proxy.heal();
        assertThatThrownBy(() -> cutOff.confirm("f1")).isInstanceOf(LockLostException.class);
        other.remove("f1");

        assertThat(cutOff.add("forced")).isTrue();
        db.client("operator").forceRelease("inbox:forced");
        assertThatThrownBy(() -> cutOff.confirm("forced")).isInstanceOf(LockLostException.class);
    }

    @Test
    void aMarkThatIsDroppedOrSwallowedIsWrittenAgain() throws Exception {
        var node = proxied("");
        assertThat(node.add("f1")).isTrue();
        proxy.dropRequest(MARKS);
        Gate swallowed = proxy.swallow(MARKS);
        node.confirm("f1");
        swallowed.awaitDone();
        assertThat(storedNames()).isEqualTo("inbox:f1");
    }

    @Test
    void aKeyIsForgottenAfterItsRetentionAndItsSpaceIsReclaimed() throws Exception {
        var node = node("?retention=1s");
        node.add("old");
        node.confirm("old");
        await().until(() -> !node.contains("old"));
        await().pollInterval(Duration.ofMillis(300)).until(() -> {
            reclaim(node);
            return storedNames().isEmpty();
        });
    }

    @Test
    @Slow
    void aFileThatStaysIsNotLoadedAgainWhenItsRetentionEnds() throws Exception {
        Files.writeString(inbox.resolve("a.csv"), "x");
        var node = node(
                db.server.url(),
                "?retention=2s",
                r -> r.from("file:" + inbox + "?initialDelay=0&delay=20&noop=true&idempotentRepository=#files")
                        .process(exchange -> loaded.add("ran")));
        await().until(() -> storedNames().contains("a.csv"));
        node.confirm("clock");

        await().until(() -> !node.contains("clock"));
        assertThat(loaded).hasSize(1);
        assertThat(node.remove(inbox.resolve("a.csv").toString())).isTrue();

        await().until(() -> loaded.size() > 1);
        assertThat(loaded).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRemoveThatLandsLateSparesANewerMark(boolean all) throws Exception {
        var slow = proxied("");
        var other = node("");
        other.confirm("f1");
        Gate late = proxy.holdRequest(MARKS);
        CompletableFuture<Void> removal = CompletableFuture.runAsync(all ? slow::clear : () -> slow.remove("f1"));
        late.awaitArrival();

        assertThat(other.remove("f1") && other.add("f1") && other.confirm("f1")).isTrue();
        late.open();
        late.awaitDone();
        // Under keeper its node gives up after a second, and the statement lands all the same.
        Throwable failure = get(removal.handle((done, thrown) -> thrown));
        assertThat(failure == null || failure.getCause() instanceof LockStoreException)
                .isTrue();

        assertThat(other.add("f1")).isFalse();
    }

    abstract String storedNames();

    abstract void reclaim(ClickHouseIdempotentRepository node);

    @Test
    void keysThatAreDueTogetherShareStatements() throws Exception {
        var node = proxied("");
        ExecutorService threads = Executors.newFixedThreadPool(100);
        db.closing(threads::shutdownNow);
        for (Future<Boolean> done : threads.invokeAll(IntStream.range(0, 100)
                .<Callable<Boolean>>mapToObj(i -> () -> node.add("k" + i) && node.confirm("k" + i))
                .toList())) {
            assertThat(done.get()).isTrue();
        }
        assertThat(proxy.statements().stream().filter(MARKS)).hasSizeBetween(1, 70);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "readLock=idempotent&idempotentRepository=#files",
                "readLock=idempotent&idempotentRepository=#files&noop=true&idempotent=false",
                "idempotent=true&idempotentRepository=#files&noop=true",
                "inProgressRepository=#files"
            })
    @Slow
    void twoNodesLoadEachFileOfAnInboxOnce(String options) throws Exception {
        List<String> files = IntStream.range(0, 6).mapToObj(i -> i + ".csv").toList();
        for (String file : files) {
            Files.writeString(inbox.resolve(file), "x");
        }
        CountDownLatch bothUp = new CountDownLatch(1);
        List<ScheduledPollConsumer> consumers = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            var node = node(
                    db.server.url(),
                    "",
                    r -> r.from("file:" + inbox + "?initialDelay=0&delay=20&" + options)
                            .process(exchange -> {
                                bothUp.await();
                                loaded.add(exchange.getIn().getHeader(Exchange.FILE_NAME, String.class));
                            }));
            consumers.add((ScheduledPollConsumer)
                    node.getCamelContext().getRoutes().get(0).getConsumer());
        }
        bothUp.countDown();
        await().until(() -> loaded.size() >= files.size());
        if (options.contains("noop")) {
            // The files stay, so a further round of polls must leave them alone.
            for (ScheduledPollConsumer consumer : consumers) {
                long before = consumer.getCounter();
                await().until(() -> consumer.getCounter() > before + 3);
            }
        }
        assertThat(loaded).containsExactlyInAnyOrderElementsOf(files);
    }

    @Test
    void aFileConsumerThatIsNotEagerFinishesItsKeys() throws Exception {
        Files.writeString(inbox.resolve("a.csv"), "x");
        node(
                db.server.url(),
                "",
                r -> r.from("file:" + inbox
                                + "?initialDelay=0&noop=true&idempotentEager=false&idempotentRepository=#files")
                        .log("loaded"));
        await().until(() -> storedNames().endsWith("a.csv"));
    }

    @ParameterizedTest
    @CsvSource({"true,true,2", "false,true,2", "true,false,1"})
    void theIdempotentConsumerRunsAFailedKeyAgainUnlessToldNotTo(boolean eager, boolean removeOnFailure, int runs)
            throws Exception {
        var repository = node(
                db.server.url(),
                "",
                r -> r.from("direct:in")
                        .idempotentConsumer(r.body())
                        .idempotentRepository("files")
                        .eager(eager)
                        .removeOnFailure(removeOnFailure)
                        .process(exchange -> {
                            loaded.add("ran");
                            if (loaded.size() == 1) {
                                RouteTest.fail(exchange);
                            }
                        }));
        ProducerTemplate template = repository.getCamelContext().createProducerTemplate();
        for (int i = 0; i < 3; i++) {
            template.send("direct:in", exchange -> exchange.getIn().setBody("k"));
        }
        assertThat(loaded).hasSize(runs);
        assertThat(storedNames()).isEqualTo("inbox:k");
    }
}
