package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePattern;
import org.apache.camel.spring.spi.SpringTransactionPolicy;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;

class PolicyTest extends RouteTest {
    @Test
    void holdsTheLockForItsSegmentAndTreatsTheKeyAsData() throws Exception {
        String key = "${body} {{x}} &timeout=0 'é'";
        routes(r -> r.from("direct:in")
                .policy(lock("?key=${header.month}"))
                .process(exchange -> rival.list("sales").forEach(info -> steps.add(info.name())))
                .end());
        Exchange result =
                template.send("direct:in", exchange -> exchange.getIn().setHeader("month", key));
        assertThat(steps).containsExactly("sales:" + key);
        assertThat(result.getMessage().getHeaders())
                .containsEntry("CamelClickHouseLockAcquired", true)
                .containsEntry("CamelClickHouseLockName", "sales:" + key)
                .containsEntry("CamelClickHouseLockAbandoned", false)
                .containsKey("CamelClickHouseLockId");
        assertThat(result.getMessage().getHeader("CamelClickHouseLockToken")).isInstanceOf(Long.class);
        assertThat(rival.list("*")).isEmpty();
        assertThat(send("direct:in").getException()).hasMessageContainingAll("key=${header.month}", "null or empty");
    }

    @Test
    void releasesAfterAnExceptionAStopAndADeadLetter() throws Exception {
        routes(r -> {
            r.from("direct:throws").policy(lock("")).process(RouteTest::fail).end();
            r.from("direct:stops").policy(lock("")).process(step("stop")).stop().end();
            r.from("direct:dead")
                    .errorHandler(r.deadLetterChannel("direct:dlq"))
                    .policy(lock(""))
                    .process(RouteTest::fail)
                    .end();
            r.from("direct:dlq").process(step("dlq"));
        });
        assertThat(send("direct:throws").getException()).isInstanceOf(IOException.class);
        assertThat(isLocked()).isFalse();
        assertThat(send("direct:stops").getException()).isNull();
        assertThat(isLocked()).isFalse();
        assertThat(send("direct:dead").getException()).isNull();
        assertThat(isLocked()).isFalse();
        assertThat(steps).containsExactly("stop locked", "dlq locked");
    }

    @Test
    void skipPassesOverABusyLockButNeverHidesAStoreFailure() throws Exception {
        routes(r -> r.from("direct:in")
                .policy(lock("?timeout=0&onBusy=SKIP"))
                .process(step("inside"))
                .end()
                .process(step("after")));
        rival.acquire(db.request("sales"));
        assertThat(send("direct:in").getMessage().getHeader(ClickHouseLockHeaders.ACQUIRED))
                .isEqualTo(false);
        assertThat(steps).containsExactly("after locked");
        proxy.cut();
        assertThat(send("direct:in").getException()).isInstanceOf(LockStoreException.class);
    }

    @Test
    void aTimeoutReachesDoCatch() throws Exception {
        routes(r -> {
            r.from("direct:in")
                    .doTry()
                    .to("direct:locked")
                    .doCatch(LockTimeoutException.class)
                    .process(step("caught"))
                    .end();
            r.from("direct:locked").policy(lock("?timeout=100ms")).process(step("inside"));
        });
        rival.acquire(db.request("sales"));
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("caught locked");
    }

    @Test
    void reentersAfterMulticastAndLosingItsPropertiesAndKeepsTheOuterHold() throws Exception {
        routes(r -> {
            r.from("direct:in")
                    .policy(lock(""))
                    .to("direct:fan")
                    .removeProperties("*")
                    .removeHeaders("*")
                    .to("direct:inner")
                    .process(step("outer"))
                    .end();
            r.from("direct:fan").multicast().to("log:a", "log:b");
            r.from("direct:inner")
                    .policy(lock("?timeout=0"))
                    .process(step("inner"))
                    .end()
                    .to(SALES)
                    .to(SALES + "?operation=release");
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("inner locked", "outer locked");
        assertThat(isLocked()).isFalse();
    }

    @Test
    void askingForExclusiveWhileSharedIsAnErrorAndTheReverseReenters() throws Exception {
        routes(r -> {
            r.from("direct:up").policy(lock("?mode=shared")).to(SALES).process(step("up"));
            r.from("direct:down").policy(lock("")).to(SALES + "?mode=shared").process(step("down"));
        });
        assertThat(send("direct:up").getException()).hasMessageContainingAll("mode=shared", "would wait for itself");
        assertThat(send("direct:down").getException()).isNull();
        assertThat(steps).containsExactly("down locked");
    }

    @Test
    void aChildThatAsksForItsParentsLockGetsAnExplanation() throws Exception {
        routes(r -> {
            r.from("direct:in").policy(lock("")).split(r.body().tokenize(",")).to("direct:child");
            r.from("direct:child").policy(lock("")).process(step("child"));
        });
        assertThat(send("direct:in").getException()).hasMessageContainingAll("is a copy", "a key of their own");
        assertThat(steps).isEmpty();
    }

    @Test
    void aCopyThatRunsAfterTheReleaseMustTakeTheLockItself() throws Exception {
        routes(r -> {
            r.from("direct:in")
                    .policy(lock(""))
                    .to(ExchangePattern.InOnly, "seda:later")
                    .end();
            r.from("seda:later")
                    .routeId("later")
                    .autoStartup(false)
                    .policy(lock("?timeout=0&onBusy=skip"))
                    .process(step("copy"))
                    .end()
                    .process(step("after"));
        });
        send("direct:in");
        rival.acquire(db.request("sales"));
        context.getRouteController().startRoute("later");
        await().until(() -> !steps.isEmpty());
        assertThat(steps).containsExactly("after locked");
    }

    @Test
    void waitingHoldsNoThread() throws Exception {
        AtomicInteger arrived = new AtomicInteger();
        AtomicInteger served = new AtomicInteger();
        routes(r -> r.from("seda:in")
                .process(exchange -> arrived.incrementAndGet())
                .policy(lock(""))
                .process(exchange -> served.incrementAndGet()));
        Lease blocker = rival.acquire(db.request("sales"));
        IntStream.range(0, 50).forEach(i -> send("seda:in"));
        await().until(() -> arrived.get() == 50);
        assertThat(served).hasValue(0);
        blocker.close();
        await().until(() -> served.get() == 50);
    }

    @Test
    void segmentsThatBlockDoNotHoldUpOtherLocks() throws Exception {
        CyclicBarrier allInside = new CyclicBarrier(40);
        routes(r -> r.from("seda:in")
                .policy(lock("?key=${exchangeId}"))
                .process(exchange -> allInside.await(20, TimeUnit.SECONDS))
                .process(exchange -> steps.add("met")));
        IntStream.range(0, 40).forEach(i -> send("seda:in"));
        await().until(() -> steps.size() == 40);
    }

    @Test
    void aTransactedSegmentRunsInsideItsTransaction() throws Exception {
        context.getRegistry().bind("tx", new SpringTransactionPolicy(new BareTransactions()));
        routes(r -> r.from("direct:in")
                .transacted("tx")
                .policy(lock(""))
                .process(exchange ->
                        steps.add("in transaction: " + TransactionSynchronizationManager.isActualTransactionActive()))
                .process(step("next")));
        Lease blocker = rival.acquire(db.request("sales"));
        CompletableFuture<Exchange> result = sendAsync("direct:in");
        await().until(() -> !rival.status("sales").waiters().isEmpty());
        blocker.close();
        assertThat(get(result).getException()).isNull();
        assertThat(steps).containsExactly("in transaction: true", "next locked");
        assertThat(isLocked()).isFalse();
    }

    @Test
    void aFailedReleaseDoesNotFailTheExchange() throws Exception {
        routes(r -> r.from("direct:in").policy(lock("")).process(exchange -> proxy.cut()));
        assertThat(send("direct:in").getException()).isNull();
        proxy.heal();
        await().until(() -> !isLocked());
    }

    /** Spring's thread-bound transaction bookkeeping, with no resource behind it. */
    private static final class BareTransactions extends AbstractPlatformTransactionManager {
        private static final long serialVersionUID = 1L;

        @Override
        protected Object doGetTransaction() {
            return new Object();
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) {}

        @Override
        protected void doCommit(DefaultTransactionStatus status) {}

        @Override
        protected void doRollback(DefaultTransactionStatus status) {}
    }
}
