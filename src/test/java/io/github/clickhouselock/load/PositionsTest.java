package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.load.model.Position;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Batches of records as a consumer hands them over. The module {@code feeds} has a real broker. */
class PositionsTest extends LoadFixture {
    private static final TopicPartition FIRST = new TopicPartition("clicks", 0);
    private static final TopicPartition SECOND = new TopicPartition("clicks", 1);

    private final LoadRequest json = into("events").withFormat("JSONEachRow");

    @BeforeEach
    void createTheTable() {
        tables.with(EVENTS);
    }

    private static TopicRecord record(TopicPartition partition, long offset, String value) {
        return new TopicRecord(partition, offset, 1000 + offset, value.getBytes(UTF_8), null);
    }

    private static TopicRecord good(TopicPartition partition, int offset) {
        return record(
                partition,
                offset,
                "{\"n\": " + (1000 * partition.number() + offset) + ",\n\"day\": \"2025-01-15\", \"kind\": \"}\"}");
    }

    private static List<TopicRecord> records(int from, int to) {
        return new ArrayList<>(IntStream.range(from, to)
                .mapToObj(offset -> good(FIRST, offset))
                .toList());
    }

    private LoadResult load(LoadRequest request, List<TopicRecord> records) throws InterruptedException {
        return loader.feeds().loadBatch(request, records, null);
    }

    private List<String> rejects() {
        return tables.sql("SELECT id, line, text FROM " + db.qualified() + "_rejects ORDER BY line")
                .lines()
                .toList();
    }

    @Test
    void aReplayWithOtherBoundsAddsOnlyWhatIsNew() throws Exception {
        tables.withViews();
        assertThat(load(json, records(0, 100)).rows()).isEqualTo(100);
        List<TopicRecord> replay = records(50, 150);
        replay.addAll(records(120, 130));
        replay.addAll(List.of(good(SECOND, 7), record(SECOND, 9, "")));

        assertThat(load(json, replay).rows()).isEqualTo(51);
        assertThat(load(json, records(0, 20)).skipped()).isTrue();
        assertThat(load(json, List.of(record(SECOND, 12, ""))).rows()).isZero();

        List<Integer> expected =
                Stream.concat(range(0, 150).stream(), Stream.of(1007)).toList();
        assertThat(tables.numbers("events")).isEqualTo(expected).isEqualTo(tables.numbers("copy"));
        assertThat(ledger())
                .extracting(load -> Position.parse(load.digest()).last())
                .containsExactly(149L, 12L);
    }

    @Test
    void aStaleConsumersBatchIsCutAgainUnderTheLock() throws Exception {
        load(json, records(0, 2));
        FaultProxy proxy = db.proxy();
        Loader stale = loaderBehind(proxy);
        Gate uploaded = proxy.holdReply(sql -> sql.contains("FORMAT JSON"));
        var late = inBackground(() -> stale.feeds().loadBatch(json, records(0, 10), null));
        uploaded.awaitArrival();

        load(json, records(2, 7));
        uploaded.open();

        assertThat(Fixture.get(late).rows()).isEqualTo(3);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 10));
    }

    @Test
    void aBatchThatADeadNodeHadCommittedIsFinishedBeforeTheNextIsCut() throws Exception {
        FaultProxy proxy = db.proxy();
        Loader dying = loaderBehind(proxy);
        new Stops(proxy).dieAt("MOVE PARTITION", () -> dying.feeds().loadBatch(json, records(0, 100), null));
        expireLocksOf("b");

        assertThat(load(json, records(0, 150)).rows()).isEqualTo(50);

        assertThat(tables.numbers("events")).isEqualTo(range(0, 150));
    }

    @Test
    void discardingABatchLeavesThePositionWhereItWas() throws Exception {
        load(json, records(0, 5));
        FaultProxy proxy = db.proxy();
        Loader dying = loaderBehind(proxy);
        new Stops(proxy).dieAt("MOVE PARTITION", () -> dying.feeds().loadBatch(json, records(5, 9), null));
        expireLocksOf("b");
        tables.sql("ALTER TABLE {t}events RENAME COLUMN kind TO sort");

        assertThat(settle(FIRST.id(), Settlement.DISCARD)).isTrue();
        tables.sql("ALTER TABLE {t}events RENAME COLUMN sort TO kind");

        assertThat(load(json, records(0, 9)).rows()).isEqualTo(4);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 9));
    }

    @Test
    void aTopicThatWasMadeAgainOrATableThatWasEmptiedIsNeverSkippedInSilence() throws Exception {
        load(json, records(3, 10));
        TopicRecord newer = new TopicRecord(FIRST, 5, 9999, good(FIRST, 5).value(), null);

        for (TopicRecord other : List.of(newer, good(FIRST, 0), record(FIRST, 3, "{}"), record(FIRST, 9, "{}"))) {
            assertThatThrownBy(() -> load(json, List.of(other, good(FIRST, 10))))
                    .isInstanceOf(LoadInDoubtException.class)
                    .hasMessageContainingAll("offset " + other.offset(), "made again", "--topic clicks");
        }
        assertThat(tables.numbers("events")).isEqualTo(range(3, 10));

        tables.sql("TRUNCATE TABLE {t}events");
        assertThatThrownBy(() -> load(json, records(3, 10))).hasMessageContaining("emptied");
        load(json, records(10, 12));
        assertThatThrownBy(() -> load(json, records(3, 10))).hasMessageContaining("before the first");

        loader.forgetAll(tables.name("events"), TopicPartition.prefixOf("clicks"));
        assertThat(load(json, records(0, 2)).rows()).isEqualTo(2);
    }

    @Test
    void badRecordsOfEveryKindAreKeptUnderTheirOffsets() throws Exception {
        List<TopicRecord> batch = List.of(
                good(FIRST, 0),
                record(FIRST, 2, "it's no JSON"),
                record(FIRST, 5, "{\"n\":\"x\",\"day\":\"2025-01-15\",\"kind\":\"\"}"),
                record(FIRST, 6, "{\"n\":6,\"unknown\":1}"),
                good(FIRST, 7),
                record(SECOND, 8, "{\"n\":8,\"day\":\"01/02/2025\",\"kind\":\"\"}"),
                record(SECOND, 9, "{\"n\":9,"),
                good(SECOND, 10));

        assertThat(load(json.withMaxBadRows(5), batch)).isEqualTo(new LoadResult(false, 3, 5));
        assertThat(load(json.withMaxBadRows(5), batch).skipped()).isTrue();

        assertThat(tables.numbers("events")).containsExactly(0, 7, 1010);
        assertThat(rejects())
                .map(line -> line.replaceAll("\t[^\t]*$", ""))
                .containsExactly(
                        "#kafka/clicks/0\t2",
                        "#kafka/clicks/0\t5",
                        "#kafka/clicks/0\t6",
                        "#kafka/clicks/1\t8",
                        "#kafka/clicks/1\t9");
        assertThat(rejects().get(4)).endsWith("{\"n\":9,");
    }

    @Test
    void beyondMaxBadRowsAPartitionStopsWithAllBeforeItsFirstBadRecordLoaded() throws Exception {
        LoadRequest csv = into("events").withFormat("CSV");
        List<TopicRecord> batch = List.of(
                record(FIRST, 0, "0,2025-01-15,\"two\nlines\""),
                record(FIRST, 1, "1,never,x"),
                record(FIRST, 2, "2,2025-01-15"),
                record(FIRST, 3, "3,2025-01-15,x\r\n"),
                record(SECOND, 0, "1000,2025-01-15,x"));

        assertThatThrownBy(() -> load(csv, batch))
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContainingAll(
                        "offset 1 of partition 0 of topic 'clicks'",
                        "column 'day'",
                        "raise maxBadRows",
                        "--topic clicks:0 --to-offset 2");
        assertThat(tables.numbers("events")).containsExactly(0, 1000);

        assertThat(load(csv.withMaxBadRows(2), batch)).isEqualTo(new LoadResult(false, 1, 2));
        assertThat(tables.numbers("events")).containsExactly(0, 3, 1000);
    }

    @Test
    void aPositionsTextIsFixedAndALaterFormatIsRefused() {
        assertThat(Position.after(null, List.of(record(FIRST, 3, "a"), record(FIRST, 5, "")))
                        .text())
                .isEqualTo("position/1 3 1003-c1d04330 5 1005-0 1005");
        assertThatThrownBy(() -> Position.parse("position/2 3")).hasMessageContaining("later release");
        assertThatThrownBy(() -> append(FIRST.id(), 0, 1)).hasMessageContaining("Kafka's positions");
    }

    @Test
    void aBadRecordDoesNotChangeHowItsNeighboursAreRead() throws Exception {
        tables.with("DROP TABLE {t}events", "CREATE TABLE {t}events (price Float64) ENGINE = MergeTree ORDER BY ()");

        load(
                json.withLocale("de-DE").withMaxBadRows(9),
                List.of(
                        record(FIRST, 0, "{\"price\":12.5}"),
                        record(FIRST, 1, "{\"price\":\"abc\"}"),
                        record(FIRST, 2, "{\"price\":1.234}")));

        assertThat(tables.sql("SELECT price FROM {t}events ORDER BY price")).isEqualTo("1.234\n12.5");
    }
}
