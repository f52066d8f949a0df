package io.github.clickhouselock.camel.repository;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.repository.Nodes.Dress;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Statements;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.builder.LambdaRouteBuilder;
import org.apache.camel.support.DefaultExchange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No exchange succeeds as a duplicate unless its key is finished. */
class MessageKeysTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final Nodes nodes = new Nodes(db);
    private final FaultProxy proxy = db.proxy();
    private final LockClient observer = db.client("observer");
    private final List<String> ran = new CopyOnWriteArrayList<>();

    private static LambdaRouteBuilder once(Processor work) {
        return r -> r.from("direct:in")
                .idempotentConsumer(r.body())
                .idempotentRepository("files")
                .process(work);
    }

    private void run(Exchange exchange) {
        ran.add(exchange.getIn().getBody(String.class));
    }

    @ParameterizedTest
    @EnumSource
    void aRedeliveryThatMeetsItsOwnUnreleasedClaimRuns(Dress dress) throws Exception {
        AtomicBoolean first = new AtomicBoolean(true);
        Node node = nodes.start(proxy.url(), "", dress, once(exchange -> {
            if (first.getAndSet(false)) {
                proxy.chaos(sql -> sql.contains("'released'") ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);
                throw new IOException("ClickHouse is away");
            }
            run(exchange);
        }));
        assertThat(node.send("m1").getException()).hasMessageContaining("away");

        proxy.clearStatements();
        CompletableFuture<Exchange> again = node.sendAsync("m1");
        await().until(() -> again.isDone() || proxy.statements().stream().anyMatch(Statements.writes("claimed")));
        proxy.heal();

        assertThat(get(again).getException()).isNull();
        assertThat(ran).containsExactly("m1");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aMessageWaitsForAKeyInProgressAndIsADuplicateOnlyIfThatFinishes(boolean finishes) throws Exception {
        Node holder = nodes.start(db.server.url(), "", r -> {});
        Node other = nodes.start(db.server.url(), "", once(this::run));
        assertThat(holder.repository().add("m1")).isTrue();
        assertThat(other.repository().add("m1")).as("a direct add").isFalse();
        assertThat(other.repository().add(new DefaultExchange(other.context()), "m1"))
                .isFalse();

        CompletableFuture<Exchange> waiting = other.sendAsync("m1");
        await().until(() ->
                waiting.isDone() || !observer.status("inbox:m1").waiters().isEmpty());
        assertThat(waiting).isNotDone();
        if (finishes) {
            holder.repository().confirm("m1");
        } else {
            // To the others, this is how a dead node's lease ends.
            observer.forceRelease("inbox:m1");
        }

        assertThat(get(waiting).getException()).isNull();
        assertThat(ran).hasSize(finishes ? 0 : 1);
        holder.repository().clear();
    }

    /** A node that has opened its tables, and finished the key {@code new0}. */
    private Node warmedUp(String options) throws Exception {
        Node node = nodes.start(proxy.url(), options, once(this::run));
        node.send("new0");
        nodes.awaitNoLease();
        ran.clear();
        return node;
    }

    private int statementsFor(Node node, String key) {
        proxy.clearStatements();
        assertThat(node.send(key).getException()).isNull();
        nodes.awaitNoLease();
        return proxy.statements().size();
    }

    @Test
    void aNewKeyCostsEightStatementsAndADuplicateOne() throws Exception {
        Node node = warmedUp("");

        assertThat(statementsFor(node, "m1")).as("a new key").isEqualTo(8);
        assertThat(statementsFor(node, "m1")).as("a duplicate").isEqualTo(1);
        assertThat(ran).containsExactly("m1");
    }

    @Test
    void aDuplicateDoesNotWaitForANodeThatHasTheLockOfItsFinishedKey() throws Exception {
        Node node = warmedUp("?timeout=200ms");
        observer.finishedKeys("inbox").mark("m1", Duration.ofDays(1));
        observer.acquire(db.request("inbox:m1"));

        assertThat(node.send("m1").getException()).isNull();
        assertThat(ran).isEmpty();
    }

    @Test
    void aDuplicateIsRecognisedWhileClaimsFail() throws Exception {
        Node node = warmedUp("");
        proxy.chaos(sql -> sql.startsWith("INSERT") ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);

        assertThat(node.send("new0").getException()).isNull();
        assertThat(ran).isEmpty();
    }

    @Test
    void aKeyThatWasExpectedToBeNewIsStillWaitedFor() throws Exception {
        Node node = warmedUp("");
        Lease inProgress = observer.acquire(db.request("inbox:m1"));

        CompletableFuture<Exchange> waiting = node.sendAsync("m1");
        await().until(() ->
                waiting.isDone() || !observer.status("inbox:m1").waiters().isEmpty());
        assertThat(waiting).isNotDone();
        inProgress.close();

        assertThat(get(waiting).getException()).isNull();
        assertThat(ran).containsExactly("m1");
    }

    @Test
    void aMessageWhoseKeyStaysInProgressFails() throws Exception {
        Node holder = nodes.start(db.server.url(), "", r -> {});
        Node other = nodes.start(db.server.url(), "?timeout=200ms", once(this::run));
        holder.repository().add("m1");

        assertThat(other.send("m1").getException()).isInstanceOf(LockTimeoutException.class);
        holder.repository().remove("m1");
    }

    @Test
    void aConsumerThatIsNotEagerRunsAKeyInProgress() throws Exception {
        Node holder = nodes.start(db.server.url(), "", r -> {});
        Node other = nodes.start(
                db.server.url(),
                "",
                r -> r.from("direct:in")
                        .idempotentConsumer(r.body())
                        .idempotentRepository("files")
                        .eager(false)
                        .process(this::run));
        holder.repository().add("m1");

        other.send("m1");
        other.send("m1");

        assertThat(ran).containsExactly("m1");
        holder.repository().remove("m1");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRetryWithinTheExchangeRunsAgainAndARepeatWithinItDoesNot(boolean failsOver) throws Exception {
        AtomicInteger tries = new AtomicInteger();
        IOException alwaysTheSame = new IOException("the first tries fail");
        Node node = nodes.start(db.server.url(), "", r -> {
            if (failsOver) {
                r.from("direct:in")
                        .loadBalance()
                        .failover(5, false, true)
                        .to("direct:once")
                        .end()
                        .to("direct:once");
            } else {
                r.from("direct:in")
                        .errorHandler(
                                r.defaultErrorHandler().maximumRedeliveries(2).redeliveryDelay(0))
                        .to("direct:once")
                        .to("direct:once");
            }
            r.from("direct:once")
                    .errorHandler(r.noErrorHandler())
                    .idempotentConsumer(r.body())
                    .idempotentRepository("files")
                    .process(exchange -> {
                        if (tries.incrementAndGet() < 3) {
                            throw alwaysTheSame;
                        }
                        run(exchange);
                    });
        });

        assertThat(node.send("m1").getException()).isNull();
        assertThat(ran).containsExactly("m1");
        assertThat(nodes.finished()).containsExactly("m1");
    }

    @Test
    void aKeyFollowsItsCompletionThroughSeda() throws Exception {
        AtomicInteger tries = new AtomicInteger();
        Node node = nodes.start(db.server.url(), "", r -> {
            r.from("direct:in")
                    .idempotentConsumer(r.body())
                    .idempotentRepository("files")
                    .to("seda:work");
            r.from("seda:work?pollTimeout=20").process(exchange -> {
                if (tries.incrementAndGet() == 1) {
                    throw new IOException("the first try fails");
                }
            });
        });

        for (int i = 0; i < 3; i++) {
            assertThat(node.send("m1").getException()).isNull();
        }

        nodes.awaitNoLease();
        assertThat(tries).hasValue(2);
    }

    @Test
    void theRepositoryWorksAfterARestartWithANewComponent() throws Exception {
        Node node = nodes.start(db.server.url(), "", once(this::run));
        node.send("m1");

        node.context().stop();
        node.context().addComponent(ClickHouseLockComponent.SCHEME, db.component(db.server.url()));
        node.context().getRegistry().bind("files", node.repository());
        node.context().start();

        assertThat(node.send("m1").getException()).isNull();
        assertThat(node.send("m2").getException()).isNull();
        assertThat(ran).containsExactly("m1", "m2");
    }
}
