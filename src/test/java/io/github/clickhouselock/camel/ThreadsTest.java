package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockTimeoutException;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.camel.AsyncProducer;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.MDC;
import org.slf4j.helpers.BasicMDCAdapter;
import org.slf4j.spi.MDCAdapter;

/** Which thread waits for a lock, and which runs what follows. */
class ThreadsTest extends RouteTest {
    private final AtomicInteger inFlight = new AtomicInteger();
    private final AtomicInteger mostInFlight = new AtomicInteger();

    @TempDir
    Path inbox;

    @Test
    void filesOfDifferentKeysRunOneAtATimeAndInOrderAlsoThroughDirect() throws Exception {
        List<String> names = files(20);
        routes(r -> {
            r.from("direct:load").policy(lock("?key=${file:name}")).process(this::recordBody);
            r.from(fileConsumer()).process(this::enter).to("direct:load").process(this::leave);
        });
        await().until(() -> steps.size() == names.size());
        assertThat(steps).isEqualTo(names);
        assertThat(mostInFlight).hasValue(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"seda:load?pollTimeout=50", "direct:load"})
    void filesWaitWithoutAThreadAfterASedaHopOrWhenToldTo(String hop) throws Exception {
        files(3);
        CountDownLatch together = new CountDownLatch(3);
        String options = hop.startsWith("seda") ? "" : "&synchronous=false";
        routes(r -> {
            r.from(hop).policy(lock("?key=${file:name}" + options)).process(meet(together));
            r.from(fileConsumer()).to(hop);
        });
        assertThat(together.await(20, SECONDS)).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"endpoint", "component"})
    void synchronousKeepsOneJobOfABoundedQueueInFlight(String where) throws Exception {
        component(second -> second.setSynchronous(where.equals("component")));
        String queue = "seda:in?size=5&blockWhenFull=true&pollTimeout=50";
        routes(r -> r.from(queue)
                .process(this::enter)
                .policy(new ClickHouseLockPolicy(
                        "second:sales" + (where.equals("endpoint") ? "?synchronous=true" : "")))
                .process(this::recordBody)
                .end()
                .process(this::leave));
        List<String> jobs = IntStream.range(0, 12).mapToObj(i -> "job " + i).toList();
        jobs.forEach(job -> template.sendBody(queue, job));
        await().until(() -> steps.size() == jobs.size());
        assertThat(steps).isEqualTo(jobs);
        assertThat(mostInFlight).hasValue(1);
    }

    @Test
    void timeoutsBehindTheNodesOwnExchangesWarnOnceUnlessTheOptionIsSet() throws Exception {
        CompletableFuture<Void> finish = new CompletableFuture<>();
        routes(r -> {
            r.from("direct:holder").policy(lock("")).process(step("holder")).process(exchange -> get(finish));
            r.from("direct:unset").policy(lock("?timeout=100ms")).process(step("unset"));
            r.from("direct:set")
                    .policy(lock("?timeout=100ms&synchronous=false"))
                    .process(step("set"));
        });
        var blocker = rival.acquire(db.request("sales"));
        assertThat(warningsOnTimeout("direct:unset")).isZero();
        blocker.close();
        CompletableFuture<Exchange> holder = sendAsync("direct:holder");
        await().until(() -> !steps.isEmpty());
        try {
            assertThat(warningsOnTimeout("direct:set")).isZero();
            assertThat(warningsOnTimeout("direct:unset")).isOne();
            assertThat(warningsOnTimeout("direct:unset")).isZero();
        } finally {
            finish.complete(null);
        }
        assertThat(get(holder).getException()).isNull();
    }

    @Test
    void sixBusySegmentsRunSideBySide() throws Exception {
        AtomicInteger spinning = new AtomicInteger();
        CompletableFuture<Void> giveUp = new CompletableFuture<>();
        routes(r -> r.from("seda:in?concurrentConsumers=6&pollTimeout=50")
                .policy(lock("?key=${body}"))
                .process(exchange -> {
                    spinning.incrementAndGet();
                    // Never blocks, so a pool that grows only for blocked threads stays small.
                    while (spinning.get() < 6 && !giveUp.isDone()) {
                        Thread.onSpinWait();
                    }
                }));
        try {
            IntStream.range(0, 6).forEach(key -> template.sendBody("seda:in", key));
            await().until(() -> spinning.get() == 6);
        } finally {
            giveUp.complete(null);
        }
    }

    @Test
    void moreThanAThousandSegmentsThatBlockOnAnotherLockAllEnd() throws Exception {
        context.addComponent("second", db.component(db.server.url()));
        routes(r -> {
            r.from("direct:inner")
                    .policy(new ClickHouseLockPolicy("second:inner?key=${body}&timeout=2m"))
                    .setBody(r.constant("done"));
            r.from("direct:outer")
                    .policy(new ClickHouseLockPolicy("second:outer?key=${body}&timeout=2m"))
                    .process(exchange -> exchange.getIn()
                            .setBody(template.requestBody(
                                    "direct:inner", exchange.getIn().getBody())));
        });
        List<CompletableFuture<Exchange>> all = new ArrayList<>();
        for (int key = 0; key < 1100; key++) {
            all.add(begin("direct:outer", key));
        }
        for (CompletableFuture<Exchange> one : all) {
            assertThat(one.get(120, SECONDS).getException()).isNull();
            assertThat(one.join().getMessage().getBody()).isEqualTo("done");
        }
    }

    @Test
    void eachCallerKeepsItsOwnLoggingContext() throws Exception {
        // The tests' logger has no MDC of its own.
        Method install = MDC.class.getDeclaredMethod("setMDCAdapter", MDCAdapter.class);
        install.setAccessible(true);
        MDCAdapter original = MDC.getMDCAdapter();
        install.invoke(null, new BasicMDCAdapter());
        try {
            Processor record = exchange -> steps.add(String.valueOf(MDC.get("caller")));
            routes(r -> {
                r.from("direct:policy").policy(lock("")).process(record).end().process(record);
                r.from("direct:producer").to(SALES).process(record).process(record);
            });
            for (String route : List.of("direct:policy", "direct:producer")) {
                for (String caller : new String[] {"first", null, "second", null}) {
                    MDC.clear();
                    if (caller != null) {
                        MDC.put("caller", caller);
                    }
                    steps.clear();
                    assertThat(send(route).getException()).isNull();
                    assertThat(steps).containsExactly(String.valueOf(caller), String.valueOf(caller));
                }
            }
        } finally {
            install.invoke(null, original);
        }
    }

    @Test
    void aPoolOfOneThreadRunsTheSegmentAndServesALockAskedForFromIt() throws Exception {
        useOneThread();
        routes(r -> {
            r.from("direct:inner")
                    .policy(new ClickHouseLockPolicy("second:inner"))
                    .process(step("inner"));
            r.from("direct:in")
                    .policy(new ClickHouseLockPolicy("second:sales"))
                    .process(exchange -> steps.add(Thread.currentThread().getName()))
                    .process(exchange -> template.sendBody("direct:inner", "x"));
        });
        assertThat(get(sendAsync("direct:in")).getException()).isNull();
        assertThat(steps).containsExactly("the user's thread", "inner locked");
    }

    @Test
    void timeoutsAndReleasesDoNotNeedTheUsersPool() throws Exception {
        ExecutorService pool = useOneThread();
        CompletableFuture<Void> finish = new CompletableFuture<>();
        routes(r -> {
            r.from("direct:clog")
                    .policy(new ClickHouseLockPolicy("second:sales"))
                    .process(exchange -> pool.execute(finish::join))
                    .end()
                    .process(step("after"));
            r.from("direct:late")
                    .policy(new ClickHouseLockPolicy("second:sales?timeout=200ms"))
                    .process(step("late"));
        });
        try {
            assertThat(get(sendAsync("direct:clog")).getException()).isNull();
            var blocker = rival.acquire(db.request("sales"));
            assertThat(get(sendAsync("direct:late")).getException()).isInstanceOf(LockTimeoutException.class);
            blocker.close();
        } finally {
            finish.complete(null);
        }
        assertThat(steps).containsExactly("after free");
    }

    @Test
    void aRejectionByTheUsersPoolFailsTheExchangeAndFreesTheLock() throws Exception {
        ExecutorService pool = useOneThread();
        routes(r -> {
            r.from("direct:policy")
                    .policy(new ClickHouseLockPolicy("second:sales"))
                    .process(step("policy"));
            r.from("direct:producer").to("second:sales").process(step("producer"));
        });
        pool.shutdown();
        for (String route : List.of("direct:policy", "direct:producer")) {
            Exchange result = get(sendAsync(route));
            assertThat(result.getException()).isInstanceOf(RejectedExecutionException.class);
            assertThat(ForcedLossTest.acquired(result)).isFalse();
            await().until(() -> !isLocked());
        }
        assertThat(steps).isEmpty();
    }

    private ExecutorService useOneThread() {
        ExecutorService pool = Executors.newSingleThreadExecutor(task -> new Thread(task, "the user's thread"));
        db.closing(pool::shutdownNow);
        component(second -> second.setExecutorService(pool));
        return pool;
    }

    private void component(Consumer<ClickHouseLockComponent> options) {
        ClickHouseLockComponent second = db.component(proxy.url());
        options.accept(second);
        context.addComponent("second", second);
    }

    private long warningsOnTimeout(String uri) {
        PrintStream original = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            assertThat(send(uri).getException()).isInstanceOf(LockTimeoutException.class);
        } finally {
            System.setErr(original);
        }
        return log.toString(UTF_8)
                .lines()
                .filter(line -> line.contains("WARN") && line.contains("synchronous=true"))
                .count();
    }

    /** Unlike the template, this needs no thread for an exchange that waits. */
    private CompletableFuture<Exchange> begin(String uri, Object body) throws Exception {
        AsyncProducer producer = context.getEndpoint(uri).createAsyncProducer();
        producer.start();
        Exchange exchange = producer.getEndpoint().createExchange();
        exchange.getIn().setBody(body);
        return producer.processAsync(exchange);
    }

    private List<String> files(int count) throws Exception {
        List<String> names =
                IntStream.range(0, count).mapToObj("%02d"::formatted).toList();
        for (String name : names) {
            Files.writeString(inbox.resolve(name), name);
        }
        return names;
    }

    private String fileConsumer() {
        return "file:" + inbox + "?sortBy=file:name&initialDelay=0";
    }

    private static Processor meet(CountDownLatch together) {
        return exchange -> {
            together.countDown();
            together.await(30, SECONDS);
        };
    }

    private void recordBody(Exchange exchange) {
        steps.add(exchange.getIn().getBody(String.class));
    }

    private void enter(Exchange exchange) {
        mostInFlight.accumulateAndGet(inFlight.incrementAndGet(), Math::max);
    }

    private void leave(Exchange exchange) {
        inFlight.decrementAndGet();
    }
}
