package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.load.LoadRejectedException;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Warehouse;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.apache.camel.Exchange;
import org.apache.camel.health.HealthCheck;
import org.apache.camel.health.HealthCheckRegistry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The bodies that other components hand over. The module {@code feeds} has those components and their servers. */
class FeedRouteTest extends RouteTest {
    private final Warehouse tables = new Warehouse(db);
    private final String load = "clickhouse-lock:" + tables.name("events") + "?operation=load";

    private Exchange offer(String uri, Object body) {
        return template.send(uri, exchange -> exchange.getIn().setBody(body));
    }

    @ParameterizedTest
    @CsvSource({"kafka.TOPIC,kafka.PARTITION,kafka.OFFSET", "CamelKafkaTopic,CamelKafkaPartition,CamelKafkaOffset"})
    void aKafkaBatchNeedsNoId(String topic, String partition, String offset) {
        tables.with(EVENTS);
        IntFunction<List<Exchange>> upTo = end -> IntStream.range(0, end)
                .mapToObj(n -> {
                    Exchange record =
                            createExchangeWithBody(n == 1 ? null : n + ",2025-01-15," + (n == 5 ? "\ufffd" : "x"));
                    record.getMessage().getHeaders().putAll(Map.of(topic, "t", partition, 0, offset, (long) n));
                    return record;
                })
                .toList();

        offer(load + "&format=CSV", upTo.apply(3));
        Exchange replay = offer(load + "&format=CSV", upTo.apply(5));

        assertThat(replay.getMessage().getHeader(ClickHouseLockHeaders.LOAD_ROWS))
                .isEqualTo(2L);
        assertThat(offer(load + "&format=CSV", upTo.apply(6)).getException())
                .hasMessageContainingAll("offset 5", "ByteArrayDeserializer");
        assertThat(offer(load + "&format=CSVWithNames", upTo.apply(5)).getException())
                .hasMessageContaining("JSONEachRow, CSV or TSV");
        assertThat(tables.numbers("events")).containsExactly(0, 2, 3, 4);
    }

    @Test
    void mapsLoadWithTheirExactValuesAndUnderAFilesRules() {
        tables.with(
                "CREATE TABLE {t}events (big UInt64, money Decimal(38, 10), ratio Float64, at DateTime64(9, 'UTC'), wall DateTime('Asia/Tokyo'), day Date,"
                        + " note String, ok Bool, id UUID, tags Array(Nullable(Int32)), more Map(String, String), none Nullable(String)) ENGINE = MergeTree ORDER BY ()");
        Map<String, Object> row = new HashMap<>(Map.of(
                "BIG",
                new BigInteger("18446744073709551615"),
                "money",
                new BigDecimal("1234567890123456789012345678.0000000001"),
                "ratio",
                Double.NEGATIVE_INFINITY,
                "at",
                Timestamp.from(Instant.parse("2025-03-30T01:30:00.123456789Z")),
                "wall",
                LocalDateTime.of(2025, 1, 1, 0, 0),
                "day",
                java.sql.Date.valueOf("2025-02-03"),
                "note",
                "a\"\\\n\u0001é😀",
                "ok",
                true,
                "id",
                new UUID(1, 2),
                "tags",
                new Integer[] {1, null}));
        row.put(
                "more",
                new TreeMap<>(Map.of("k", ByteBuffer.wrap(new byte[] {'v'}), "l", Optional.of("w"))).descendingMap());
        row.put("none", null);
        Iterator<Map<String, Object>> stream = List.of(row).iterator();

        assertThat(offer(load + "&loadId=list.gz", List.of(row)).getException()).isNull();
        assertThat(offer(load + "&loadId=stream", stream).getException()).isNull();

        assertThat(tables.sql("SELECT * REPLACE (hex(note) AS note) FROM {t}events")
                        .lines())
                .hasSize(2)
                .containsOnly(
                        "18446744073709551615\t1234567890123456789012345678.0000000001\t-inf\t2025-03-30 01:30:00.123456789\t2025-01-01 00:00:00\t2025-02-03"
                                + "\t61225C0A01C3A9F09F9880\ttrue\t00000000-0000-0001-0000-000000000002\t[1,NULL]\t{'k':'v','l':'w'}\t\\N");
        assertThat(offer(load + "&loadId=again", stream).getException()).hasMessageContaining("has read this body");
        assertThat(offer(load + "&loadId=beans", List.of("x")).getException()).hasMessageContaining("takes maps");
        row.put("wall", LocalDateTime.of(2025, 1, 1, 0, 0, 0, 1000));
        assertThat(offer(load + "&loadId=lossy", row).getException())
                .isInstanceOf(LoadRejectedException.class)
                .hasMessageContaining("column 'wall'");
    }

    @Test
    void anIdGivesTheCompressionOfABodyThatHasNoName() throws Exception {
        tables.with(EVENTS);
        var packed = new ByteArrayOutputStream();
        try (var gzip = new GZIPOutputStream(packed)) {
            gzip.write(events(0, 2).getBytes(UTF_8));
        }

        offer(load + "&format=CSVWithNames&loadId=a.csv.gz", packed.toByteArray());
        offer(load + "&format=CSVWithNames&loadId=unpacked.csv.gz", events(2, 4));

        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
    }

    @Test
    void filesLeaveTheirConsumersThreadInBoundedNumberAndGoOnInTheirOrderOnceTheyAreIn(@TempDir Path inbox)
            throws Exception {
        tables.with(
                "CREATE TABLE {t}events (n UInt32, day Date, kind String) ENGINE = ReplacingMergeTree ORDER BY kind");
        int files = InFlight.MOST + 20;
        for (int n = 0; n < files; n++) {
            // One is too large to share a commit.
            Files.writeString(
                    inbox.resolve("%04d.csv".formatted(n)),
                    events(n, n + 1) + (n == files - 1 ? "\n".repeat(2_000_000) : ""));
        }
        Gate upload = proxy.holdRequest(sql -> sql.contains("FORMAT CSV"));
        AtomicInteger begun = new AtomicInteger();
        routes(r -> r.from("file:" + inbox + "?preSort=true&initialDelay=0&move=.done")
                .process(exchange -> begun.incrementAndGet())
                .to(load + "&synchronous=false")
                .process(exchange -> steps.add(exchange.getMessage().getHeader(Exchange.FILE_NAME, String.class))));
        upload.awaitArrival();

        await().during(Duration.ofMillis(300)).until(() -> begun.get() == InFlight.MOST + 1);
        assertThat(inbox.resolve(".done")).doesNotExist();
        upload.open();

        await().until(() -> steps.size() == files);
        assertThat(steps).isSorted();
        assertThat(tables.sql("SELECT n FROM {t}events FINAL")).isEqualTo("" + (files - 1));
        assertThat(proxy.statements().stream().filter(sql -> sql.startsWith("RENAME TABLE")))
                .hasSizeLessThan(25);
    }

    @Test
    void aFeedWhoseTableIsMissingShowsInHealthInTheMetersAndInTheLedger() throws Exception {
        var meters = new SimpleMeterRegistry();
        context.getRegistry().bind("meters", meters);
        String uri = load + "&format=CSVWithNames&loadId=${body.length()}";
        HealthCheck health =
                HealthCheckRegistry.get(context).getCheck("clickhouse-lock").orElseThrow();
        String details = "load." + tables.name("events") + ".";
        Loader elsewhere = db.closing(new Loader(rival));

        offer(uri, events(0, 1));
        assertThat(health.call().getState()).isEqualTo(HealthCheck.State.UP);
        offer(uri, events(0, 1));

        assertThat(health.call().getState()).isEqualTo(HealthCheck.State.DOWN);
        assertThat(health.call().getMessage().orElseThrow()).contains("does not exist");
        assertThat(meters.get("clickhouse.lock.load.last.failure").gauge().value())
                .isPositive();
        assertThat(meters.get("clickhouse.lock.load.last.success").gauge().value())
                .isZero();
        assertThat(elsewhere.feeds().tables())
                .singleElement()
                .matches(table -> table.failedLast() && table.failure().contains("does not exist"));

        tables.with(EVENTS);
        offer(uri, events(0, 1));
        offer(uri, "n,day,kind\nbad\n");

        assertThat(health.call().getState()).isEqualTo(HealthCheck.State.UP);
        assertThat(health.call().getDetails())
                .containsEntry(details + "unfinished", 0)
                .doesNotContainEntry(details + "lastLoad", "none");
        assertThat(elsewhere.feeds().tables().get(0).lastLoad()).isNotNull();

        proxy.chaos(sql -> sql.contains("MOVE PARTITION") ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);
        offer(uri, events(1, 3));

        assertThat(meters.get("clickhouse.lock.load.unfinished").gauge().value())
                .isEqualTo(1);
        assertThat(elsewhere.feeds().tables().get(0).unfinished()).isEqualTo(1);
    }

    @Test
    void aConsumerThatDoesNotWaitTakesItsFilesKeysTogetherAndPassesThoseThatAreTakenOrFinished(@TempDir Path inbox)
            throws Exception {
        tables.with(EVENTS);
        for (int n = 0; n < 200; n++) {
            Path file = Files.writeString(inbox.resolve("%03d.csv".formatted(n)), events(n, n + 1));
            Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60)));
        }
        var files = new ClickHouseIdempotentRepository("clickhouse-lock:inbox");
        context.getRegistry().bind("files", files);
        context.addService(files);
        files.confirm(inbox.resolve("100.csv").toString());
        db.closing(rival.acquire(db.request("inbox:" + inbox.resolve("050.csv"))));
        Gate upload = proxy.holdRequest(sql -> sql.contains("FORMAT CSV"));
        AtomicInteger begun = new AtomicInteger();
        proxy.clearStatements();

        routes(r -> r.from("file:" + inbox
                        + "?preSort=true&initialDelay=0&delay=60000&delete=true&readLock=idempotent-changed&readLockMinAge=5s"
                        + "&idempotentRepository=#files&readLockRemoveOnCommit=true")
                .process(exchange -> begun.incrementAndGet())
                .to(load + "&synchronous=false"));
        await().until(() -> begun.get() == 198);
        assertThat(proxy.statements()).hasSizeLessThan(200);
        assertThat(rival.list("inbox")).hasSizeGreaterThan(198);
        upload.open();

        await().until(() -> rival.list("inbox").size() == 1);
        assertThat(inbox.toFile().list()).containsExactlyInAnyOrder("050.csv", "100.csv");
        assertThat(tables.count("events")).isEqualTo(198);
    }

    @Test
    void theComponentsDefaultForLocksLeavesALoadOnItsThread() throws Exception {
        tables.with(EVENTS);
        context.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                .setSynchronous(false);
        routes(r -> r.from("direct:in")
                .to(load + "&format=CSVWithNames&loadId=a")
                .process(exchange -> steps.add(Thread.currentThread().getName())));

        offer("direct:in", events(0, 1));

        assertThat(steps).containsExactly(Thread.currentThread().getName());
    }
}
