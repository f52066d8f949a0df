package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.repository.Nodes.Dress;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Statements;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.model.ProcessorDefinition;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Crosses the file consumer's options with a failure at each stage, on two nodes. Every pair of values occurs. */
@Slow
class FileOptionsTest {
    private static final long SEED = 1;
    private static final List<String> FILES = List.of("a.csv", "b.csv", "c.csv");
    private static final String STRUCK = "a.csv";

    enum Failure {
        LOOK(sql -> sql.startsWith("SELECT") && sql.contains("_keys") && sql.contains(".csv")),
        CLAIM(Statements.WRITE.and(sql -> !sql.contains("_keys") && sql.contains(".csv"))),
        ROUTE(null),
        FILE_CHANGES(null),
        MARK(Statements.WRITE.and(sql -> sql.contains("_keys") && sql.contains(".csv"))),
        RELEASE(Statements.WRITE.and(sql -> !sql.contains("_keys")));

        @SuppressWarnings("ImmutableEnumChecker")
        final Predicate<String> statements;

        Failure(Predicate<String> statements) {
            this.statements = statements;
        }
    }

    private static final List<List<?>> DIMENSIONS = List.of(
            List.of("", "readLock=idempotent", "readLock=idempotent-changed", "readLock=idempotent-rename"),
            List.of("", "noop=true", "preMove=work", "moveFailed=.failed", "preMove=work&moveFailed=.failed"),
            List.of("", "idempotent=true", "idempotent=true&idempotentEager=false"),
            List.of("", "idempotentKey=${file:name}", "idempotentKey=${file:name}-${file:modified}"),
            List.of(false, true),
            List.of("synchronous", "threads", "seda"),
            List.of(Failure.values()),
            List.of(Dress.values()),
            List.of(Protocol.QUEUE, Protocol.KEEPER));

    record Row(String options, boolean renames, String threading, Failure failure, Dress dress, Protocol protocol) {
        boolean has(String option) {
            return options.contains(option);
        }
    }

    static Stream<Row> rows() {
        return AllPairs.of(DIMENSIONS, SEED).stream().map(values -> {
            String options = values.subList(0, 4).stream()
                    .map(String.class::cast)
                    .filter(option -> !option.isEmpty())
                    .map(option -> "&" + option)
                    .collect(Collectors.joining());
            return new Row(
                    options.contains("readLock") || options.contains("idempotent=")
                            ? options
                            : options + "&idempotent=true",
                    (Boolean) values.get(4),
                    (String) values.get(5),
                    (Failure) values.get(6),
                    (Dress) values.get(7),
                    (Protocol) values.get(8));
        });
    }

    private final List<Node> running = new CopyOnWriteArrayList<>();
    private final List<String> loaded = new CopyOnWriteArrayList<>();
    private final List<String> overlaps = new CopyOnWriteArrayList<>();
    private final Set<String> inside = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean struck = new AtomicBoolean();
    private final AtomicInteger matched = new AtomicInteger();
    private Fixture db;

    @TempDir
    Path inbox;

    @RegisterExtension
    final AfterEachCallback closing = context -> db.afterEach(context);

    @ParameterizedTest
    @MethodSource("rows")
    void eachFileIsLoadedOnceByOneNodeAndNoKeyStaysLeased(Row row) throws Exception {
        db = new Fixture(row.protocol());
        Nodes nodes = new Nodes(db);
        FaultProxy proxy = db.proxy();
        for (String file : FILES) {
            Files.writeString(inbox.resolve(file), "x");
        }
        for (int i = 0; i < 2; i++) {
            running.add(nodes.start(proxy.url(), "", row.dress(), r -> route(r, row)));
        }
        proxy.chaos(sql -> isStruck(row, sql) ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);
        for (Node node : running) {
            node.context().getRouteController().startRoute("files");
        }

        boolean setAside = row.failure() == Failure.ROUTE && (row.has("moveFailed") || row.has("preMove"));
        List<String> expected = FILES.subList(setAside ? 1 : 0, FILES.size());
        await().untilAsserted(() -> {
            assertThat(struck).isTrue();
            assertThat(loaded).containsAll(expected);
            assertThat(nodes.finished()).hasSizeGreaterThanOrEqualTo(expected.size());
        });
        running.forEach(Node::awaitPoll);
        nodes.awaitNoLease();

        assertThat(overlaps).isEmpty();
        List<String> loads = new ArrayList<>(expected);
        if (row.failure() == Failure.FILE_CHANGES && row.has("noop") && row.has("modified")) {
            loads.add(STRUCK);
        }
        await().untilAsserted(() -> assertThat(loaded).containsExactlyInAnyOrderElementsOf(loads));
        await().untilAsserted(() -> assertThat(nodes.finished())
                .as("the keys that were started")
                .map(key -> key.replace(inbox + "/", "").replaceFirst("-\\d+$", ""))
                .containsExactlyInAnyOrderElementsOf(loads));
        if (row.failure().statements != null) {
            assertThat(matched).as("statements that met the outage").hasValueGreaterThan(1);
        }
    }

    /** The outage spares the first such statement, and lasts longer than the client's own retry. */
    private boolean isStruck(Row row, String sql) {
        if (row.failure().statements == null
                || !row.failure().statements.test(sql)
                || (row.failure() == Failure.RELEASE && loaded.isEmpty())) {
            return false;
        }
        int count = matched.incrementAndGet();
        return count > 1 && count < 8;
    }

    private void route(RouteBuilder r, Row row) {
        ProcessorDefinition<?> route = r.from("file:" + inbox + "?initialDelay=0&delay=20&sortBy=file:name"
                        + "&readLockCheckInterval=10&idempotentRepository=#files" + row.options())
                .routeId("files")
                .autoStartup(false);
        if (row.renames()) {
            route = route.setHeader(Exchange.FILE_NAME, r.constant("b.csv"));
        }
        if (row.threading().equals("seda")) {
            route.to("seda:load");
            route = r.from("seda:load?concurrentConsumers=2&pollTimeout=20");
        } else if (row.threading().equals("threads")) {
            route = route.threads(2);
        }
        route.process(exchange -> load(exchange, row));
    }

    private void load(Exchange exchange, Row row) throws IOException {
        Path file = Path.of(exchange.getIn().getHeader("CamelFileAbsolutePath", String.class));
        String name = file.getFileName().toString();
        if (!inside.add(name)) {
            overlaps.add(name);
        }
        try {
            if (name.equals(STRUCK) && struck.compareAndSet(false, true)) {
                if (row.failure() == Failure.FILE_CHANGES) {
                    Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60)));
                }
                // The other node gets its chance to take this file, or to pass it over for good.
                running.stream()
                        .filter(node -> !node.context().equals(exchange.getContext()))
                        .forEach(Node::awaitPoll);
                if (row.failure() == Failure.ROUTE) {
                    throw new IOException("the load failed");
                }
            }
            loaded.add(name);
        } finally {
            inside.remove(name);
        }
    }
}
