package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.FinishedKeys;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.camel.Exchange;
import org.apache.camel.support.ScheduledPollConsumer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a poll of finished files costs, and how long a node goes on taking a key for finished. */
class FullInboxTest {
    private static final Duration MONTH = Duration.ofDays(30);

    @Nested
    class Queue extends Polls {
        Queue() {
            super(Protocol.QUEUE);
        }

        @Test
        void aSmallInboxDoesNotReadALargeRepository() throws Exception {
            deliverFinished(20, MONTH);
            db.server.query("INSERT INTO " + db.qualified() + "_keys (name, finished, retention_ms)"
                    + " SELECT concat('inbox:-', toString(number)), 1, 3600000 FROM numbers(1000000)");
            Node node = start("noop=true");

            List<String> first = poll(node);
            List<String> second = poll(node);

            assertThat(first)
                    .filteredOn(sql -> sql.contains("ORDER BY name LIMIT"))
                    .hasSize(1);
            assertThat(second).hasSize(40);
            assertThat(loaded).isEmpty();
        }

        @Test
        void anInboxOfSeveralPagesIsReadAheadToo() throws Exception {
            deliverFinished(12_000, MONTH);

            assertThat(poll(start("noop=true")).size()).isLessThan(100);
            assertThat(loaded).isEmpty();
        }

        @ParameterizedTest
        @ValueSource(
                strings = {
                    "idempotent=true",
                    "noop=true&idempotentEager=false",
                    "readLock=idempotent",
                    "noop=true&readLock=idempotent"
                })
        void otherOptionsCostAsLittle(String options) throws Exception {
            deliverFinished(100, MONTH);

            assertThat(poll(start(options)).size()).isLessThanOrEqualTo(20);
            assertThat(loaded).isEmpty();
        }

        @Test
        void aKeyThatThisNodeForgetsIsTakenUpAtOnce() throws Exception {
            deliverFinished(10, MONTH);
            Node node = start("noop=true");
            poll(node);

            node.repository().remove(key("1.csv"));
            node.context()
                    .getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                    .client()
                    .finishedKeys("inbox")
                    .forget(key("2.csv"));
            poll(node);
            assertThat(loaded).containsExactlyInAnyOrder("1.csv", "2.csv");

            node.repository().clear();
            poll(node);
            assertThat(loaded).hasSize(12);
        }

        @Test
        void aKeyThatAnotherNodeForgetsIsTakenUpAfterFiveSeconds() throws Exception {
            deliverFinished(10, MONTH);
            Node node = start("noop=true");
            poll(node);

            elsewhere.forget(key("1.csv"));
            long forgottenAt = System.nanoTime();

            assertThat(node.repository().contains(key("1.csv")))
                    .as("the application's own question")
                    .isFalse();
            await().until(() -> System.nanoTime() - forgottenAt > 5_000_000_000L);
            poll(node);
            assertThat(loaded).containsExactly("1.csv");
        }

        @Test
        void aMarkIsNotRememberedPastItsExpiry() throws Exception {
            deliverFinished(10, MONTH);
            Node node = start("idempotent=true");
            elsewhere.mark(key("1.csv"), Duration.ofSeconds(2));
            poll(node);

            await().until(() -> elsewhere.list("").count() == 9);
            poll(node);

            assertThat(loaded).containsExactly("1.csv");
        }

        @Test
        void marksThatAreAnsweredFromMemoryDoNotRunOut() throws Exception {
            deliverFinished(10, MONTH);
            Node node = start("noop=true");
            for (int i = 0; i < 10; i++) {
                elsewhere.mark(key(i + ".csv"), Duration.ofSeconds(4));
            }
            elsewhere.mark("clock", Duration.ofSeconds(4));

            poll(node);
            await().until(() -> elsewhere.list("clock").findAny().isEmpty());

            assertThat(elsewhere.list("")).hasSize(10);
        }

        @Test
        void aPageThatCannotBeReadFailsNoPoll() throws Exception {
            deliverFinished(10, MONTH);
            Files.writeString(inbox.resolve("new.csv"), "x");
            Node node = start("noop=true");
            proxy.chaos(
                    sql -> sql.contains("ORDER BY name LIMIT") ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);

            poll(node);

            assertThat(loaded).containsExactly("new.csv");
        }
    }

    @Nested
    class Keeper extends Polls {
        Keeper() {
            super(Protocol.KEEPER);
        }

        @Test
        void marksThatAPollFoundDueDoNotSurviveAClear() throws Exception {
            deliverFinished(10, Duration.ofHours(1));
            Node node = start("noop=true");
            var tomorrow = db.serverTime().plus(Duration.ofDays(1));
            Gate removal = proxy.holdRequest(sql -> sql.contains("AND m.2 <= "));
            poll(node);

            CompletableFuture<Void> cleared = CompletableFuture.runAsync(node.repository()::clear);
            removal.awaitArrival();
            await().until(() ->
                    elsewhere.list("").allMatch(entry -> entry.expiresAt().isAfter(tomorrow)));
            removal.open();
            Fixture.get(cleared);

            assertThat(elsewhere.list("")).isEmpty();
        }
    }

    abstract static class Polls {
        @RegisterExtension
        final Fixture db;

        final FaultProxy proxy;
        final FinishedKeys elsewhere;
        final List<String> loaded = new CopyOnWriteArrayList<>();

        @TempDir
        Path inbox;

        Polls(Protocol protocol) {
            db = new Fixture(protocol);
            proxy = db.proxy();
            elsewhere = db.client("elsewhere").finishedKeys("inbox");
        }

        String key(String file) {
            return inbox.resolve(file).toString();
        }

        void deliverFinished(int files, Duration left) throws IOException {
            for (int i = 0; i < files; i++) {
                Files.createFile(inbox.resolve(i + ".csv"));
            }
            // It creates the table, which a cluster that has just started may be slow to do.
            await().ignoreException(LockStoreException.class).untilAsserted(() -> elsewhere.mark(key("0.csv"), left));
            String name = "concat('inbox:" + inbox + "/', toString(number), '.csv')";
            db.server.query(
                    db.protocol == Protocol.QUEUE
                            ? "INSERT INTO " + db.qualified() + "_keys (name, finished, retention_ms) SELECT " + name
                                    + ", 1, " + left.toMillis() + " FROM numbers(" + files + ")"
                            : "INSERT INTO " + db.qualified() + "_keys SELECT CRC32(" + name + ") % 512 AS bucket,"
                                    + " groupArray((" + name + ", toUnixTimestamp64Micro(now64(6)) + "
                                    + left.toMillis() * 1000 + ")) FROM numbers(" + files + ") GROUP BY bucket");
        }

        /** It polls only when it is told to. */
        Node start(String options) throws Exception {
            return new Nodes(db)
                    .start(
                            proxy.url(),
                            "",
                            r -> r.from("file:" + inbox + "?initialDelay=3600000&idempotentRepository=#files&"
                                            + options)
                                    .process(exchange -> loaded.add(
                                            exchange.getIn().getHeader(Exchange.FILE_NAME_ONLY, String.class))));
        }

        /** The statements of one poll. */
        List<String> poll(Node node) {
            proxy.clearStatements();
            ((ScheduledPollConsumer) node.context().getRoutes().get(0).getConsumer()).run();
            return proxy.statements();
        }

        @Test
        void aPollOfFinishedFilesCostsAFewStatements() throws Exception {
            deliverFinished(5000, MONTH);
            Files.writeString(inbox.resolve("new.csv"), "x");
            Node node = start("noop=true");

            assertThat(poll(node).size()).as("the first poll").isLessThanOrEqualTo(20);
            assertThat(poll(node).size()).as("the second poll").isLessThan(10);
            assertThat(loaded).containsExactly("new.csv");
        }

        @Test
        void marksAreProlongedTogetherAlsoByANodeThatStopsAtOnce() throws Exception {
            deliverFinished(1000, Duration.ofHours(1));
            Node node = start("noop=true");

            poll(node);
            node.context().stop();

            var tomorrow = db.serverTime().plus(Duration.ofDays(1));
            await().until(() -> elsewhere
                            .list("")
                            .filter(entry -> entry.expiresAt().isAfter(tomorrow))
                            .count()
                    == 1000);
            // Keeper takes 16 of the 512 buckets in one update.
            assertThat(proxy.statements().size()).isLessThanOrEqualTo(db.protocol == Protocol.QUEUE ? 20 : 80);
        }
    }
}
