package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.repository.Nodes.Dress;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warnings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.camel.Exchange;
import org.apache.camel.component.file.FileEndpoint;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a file's key at the edges that no table of options reaches. */
class FileKeysTest {
    private static final String README_KEY = "&idempotentKey=${file:name}-${file:modified}";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final Nodes nodes = new Nodes(db);
    private final FaultProxy proxy = db.proxy();
    private final List<String> loaded = new CopyOnWriteArrayList<>();

    @TempDir
    Path inbox;

    private String files(String options) {
        return "file:" + inbox + "?initialDelay=0&delay=20&sortBy=file:name&idempotentRepository=#files&" + options;
    }

    private void load(Exchange exchange) {
        loaded.add(exchange.getIn().getHeader(Exchange.FILE_NAME_ONLY, String.class));
    }

    private void deliver(String... names) throws IOException {
        for (String name : names) {
            Files.writeString(inbox.resolve(name), "x");
        }
    }

    private void touch(String name) throws IOException {
        Files.setLastModifiedTime(
                inbox.resolve(name), FileTime.from(Instant.now().minusSeconds(60)));
    }

    @Test
    void anOutageInMidListingBlocksNoFile() throws Exception {
        List<String> names = IntStream.range(0, 10).mapToObj(i -> i + ".csv").toList();
        deliver(names.toArray(String[]::new));
        AtomicInteger looks = new AtomicInteger();
        proxy.chaos(sql -> sql.startsWith("SELECT")
                        && sql.contains("_keys")
                        && sql.contains(".csv")
                        && List.of(11, 12).contains(looks.incrementAndGet())
                ? FaultProxy.Fault.DROP_REQUEST
                : FaultProxy.Fault.NONE);

        nodes.start(proxy.url(), "", r -> r.from(files("noop=true")).process(this::load));

        await().untilAsserted(() -> assertThat(loaded).containsExactlyInAnyOrderElementsOf(names));
        nodes.awaitNoLease();
    }

    @ParameterizedTest
    @ValueSource(strings = {"noop=true", "noop=true&idempotent=false&readLock=idempotent"})
    void aFileThatChangesBetweenTheListingAndItsRouteIsLoadedOnce(String options) throws Exception {
        deliver("a.csv", "b.csv");
        Node node = nodes.start(
                db.server.url(),
                "",
                r -> r.from(files(options + README_KEY)).process(exchange -> {
                    if (loaded.isEmpty()) {
                        touch("b.csv");
                    }
                    load(exchange);
                }));

        await().until(() -> loaded.size() >= 2);
        node.awaitPoll();
        assertThat(loaded).containsExactly("a.csv", "b.csv");
        nodes.awaitNoLease();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "&preMove=work", "&moveFailed=failed"})
    void aListedFileWhoseLeaseWasLostBeforeItsTurnDoesNotStartOrMove(String options) throws Exception {
        deliver("a.csv", "b.csv");
        String second = "inbox:" + inbox.resolve("b.csv");
        List<Boolean> held = new CopyOnWriteArrayList<>();
        nodes.start(db.server.url(), "", r -> {
            r.errorHandler(r.deadLetterChannel("log:dead"));
            r.from(files("idempotent=true" + options)).process(exchange -> {
                LockClient own = exchange.getContext()
                        .getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                        .client();
                if (loaded.isEmpty()) {
                    own.release(second, own.status(second).holders().get(0).id());
                } else {
                    held.add(own.status(second).isLocked());
                }
                load(exchange);
            });
        });

        await().untilAsserted(() -> assertThat(loaded).containsExactly("a.csv", "b.csv"));
        assertThat(held).containsExactly(true);
    }

    @Test
    void aKeyThatIsSetInJavaStillBelongsToItsFile() throws Exception {
        deliver("a.csv");
        nodes.start(db.server.url(), "", r -> {
            FileEndpoint endpoint = r.getContext().getEndpoint(files("readLock=idempotent"), FileEndpoint.class);
            endpoint.setIdempotentKey("${file:name}");
            r.from(endpoint).setHeader(Exchange.FILE_NAME, r.constant("out.csv"));
        });

        await().untilAsserted(() -> assertThat(nodes.finished()).containsExactly("a.csv"));
        nodes.awaitNoLease();
    }

    @Test
    void aPreMoveThatFailsLeavesNoLease() throws Exception {
        deliver("a.csv", ".work");
        Node node = nodes.start(
                db.server.url(),
                "",
                r -> r.from(files("readLock=idempotent&preMove=.work" + README_KEY))
                        .process(this::load));
        node.awaitPoll();
        assertThat(loaded).isEmpty();

        Files.delete(inbox.resolve(".work"));

        await().untilAsserted(() -> assertThat(loaded).containsExactly("a.csv"));
        nodes.awaitNoLease();
    }

    @Test
    void aReadLockThatIsReleasedLateKeepsItsKeyUntilThen() throws Exception {
        deliver("a.csv");
        Node node = nodes.start(
                db.server.url(),
                "",
                r -> r.from(files("noop=true&idempotent=false&readLock=idempotent"
                                + "&readLockIdempotentReleaseDelay=300&readLockIdempotentReleaseAsync=true"))
                        .process(this::load));

        await().until(() -> !nodes.finished().isEmpty());
        node.awaitPoll();
        assertThat(loaded).containsExactly("a.csv");
        nodes.awaitNoLease();
    }

    @Test
    void aFileFromPollEnrichEndsItsKey() throws Exception {
        deliver("a.csv");
        Node node = nodes.start(
                db.server.url(),
                "",
                r -> r.from("direct:in")
                        .pollEnrich(files("readLock=idempotent&preMove=work"), 5000)
                        .process(this::load));

        node.send("go");

        assertThat(loaded).containsExactly("a.csv");
        assertThat(nodes.finished()).containsExactly(inbox.resolve("a.csv").toString());
        nodes.awaitNoLease();
    }

    @ParameterizedTest
    @EnumSource
    void aPollNeverErasesAMarkAndAStepOfTheApplicationCan(Dress dress) throws Exception {
        deliver("a.csv");
        Node node = nodes.start(db.server.url(), "", dress, r -> {
            r.from(files("noop=true&idempotent=false&readLock=idempotent")).process(this::load);
            r.from("direct:in").to("bean:files?method=remove(${body})");
        });
        await().until(() -> !nodes.finished().isEmpty());
        node.awaitPoll();
        node.awaitPoll();
        assertThat(loaded).hasSize(1);

        assertThat(node.send(inbox.resolve("a.csv").toString()).getException()).isNull();

        await().until(() -> loaded.size() == 2);
    }

    @Test
    void oneLineSaysWhyAFinishedFileIsNotLoadedAgain() throws Exception {
        deliver("a.csv");
        try (Warnings log = new Warnings()) {
            Node node = nodes.start(
                    db.server.url(),
                    "",
                    r -> r.from(files("readLock=idempotent")).process(this::load));
            await().until(() -> Files.exists(inbox.resolve(".camel/a.csv")));
            deliver("a.csv");
            for (int i = 0; i < 4; i++) {
                node.awaitPoll();
            }

            assertThat(log.at("INFO", "already finished"))
                    .singleElement()
                    .asString()
                    .contains("'a.csv'", "To load it again");
        }
    }
}
