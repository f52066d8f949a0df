package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class SharedCommitTest extends LoadFixture {
    private final FaultProxy proxy = db.proxy();
    private final Loader watched = loaderBehind(proxy);

    private static LoadBody file(String name, int from, int to) {
        return csv(name + ".csv", events(from, to));
    }

    private long commits() {
        return proxy.statements().stream()
                .filter(sql -> sql.startsWith("RENAME TABLE"))
                .count();
    }

    @Test
    void manyFilesShareOneCommitAndEachHasItsOwnRowInTheLedger() throws Exception {
        tables.with(EVENTS).withViews();
        LoadRequest request = into("events").withColumn("kind", "concat(kind, _load_id)");
        LoadBody[] files = {
            file("a", 0, 2),
            file("none", 0, 0),
            csv("b.csv", events(2, 5).replace("\n", "\r\n\r\n")),
            csv("c.csv", events(5, 6).strip())
        };

        assertThat(appendAll(watched, request, files)).containsExactly("2", "0", "3", "1");
        assertThat(appendAll(watched, request, files)).containsOnly("skipped");

        assertThat(commits()).isEqualTo(1);
        assertThat(tables.sql("SELECT groupArray(substring(kind, 6, 1)) FROM (SELECT kind FROM {t}events ORDER BY n)"))
                .isEqualTo("['a','a','b','b','b','c']");
        assertThat(tables.numbers("copy")).isEqualTo(range(0, 6));
        assertThat(ledger())
                .extracting(load -> load.id() + " " + load.rows())
                .containsExactly("a.csv 2", "b.csv 3", "c.csv 1", "none.csv 0");
        assertThat(append("a.csv", 0, 2).skipped()).isTrue();
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void eachFileGetsTheOutcomeThatItWouldHaveAlone() throws Exception {
        tables.with(EVENTS);
        append("taken.csv", 100, 101);

        List<String> outcomes = appendAll(
                loader,
                into("events").withMaxBadRows(1),
                file("a", 0, 1),
                csv("open.csv", "n,day,kind\n90,2025-01-01,\"x\n"),
                csv("settled.csv", "n,day,kind\n1,13/01/2025,x\n"),
                csv("ambiguous.csv", "n,day,kind\n91,01/02/2025,x\n"),
                csv("oneBad.csv", events(2, 3) + "x,2025-01-01,x\n"),
                csv("twice.csv", events(3, 4) + events(4, 5)),
                file("taken", 92, 93),
                csv("cut.json", "{\"n\":93,\"day\":\"2025-01-01\","),
                csv("rest.json", "\"kind\":\"x\"}"));

        assertThat(outcomes.get(1)).contains("never closed");
        assertThat(outcomes.get(3)).contains("'ambiguous.csv'", "two ways");
        assertThat(outcomes.get(6)).contains("other content");
        assertThat(outcomes.subList(7, 9)).allMatch(outcome -> outcome.contains("was rejected"));
        assertThat(Stream.of(0, 2, 4, 5).map(outcomes::get)).containsExactly("1", "1", "1", "2");
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 3, 4, 100);
        assertThat(tables.sql("SELECT id, line FROM " + db.qualified() + "_rejects"))
                .isEqualTo("oneBad.csv\t3");
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void aLaterFileWinsOverAnEarlierOne() throws Exception {
        tables.with(
                "CREATE TABLE {t}events (k UInt8, n UInt32, at DateTime('UTC')) ENGINE = ReplacingMergeTree ORDER BY k");
        LoadBody[] files = IntStream.range(0, 40)
                .mapToObj(n -> csv(n + ".json", "[{\"k\": 1, \"n\": " + n + ", \"at\": \"2025-01-01T10:00:00Z\"}]"))
                .toArray(LoadBody[]::new);

        assertThat(appendAll(watched, into("events"), files)).containsOnly("1");

        assertThat(commits()).isEqualTo(1);
        assertThat(tables.sql("SELECT n FROM {t}events FINAL")).isEqualTo("39");
    }

    @Test
    void aLoneLoadStartsAtOnceAndThoseThatWaitForItGoOnTogether() throws Exception {
        tables.with(EVENTS);
        Gate upload = proxy.holdRequest(sql -> sql.contains("FORMAT CSV"));
        var first = inBackground(() -> watched.load(into("events"), file("first", 0, 1)));
        upload.awaitArrival();

        List<CompletableFuture<Feeds.Ended>> waiting = Stream.of(
                        file("a", 1, 2), file("b", 2, 3), file("c", 3, 4), file("a", 1, 2))
                .map(file -> watched.feeds().submit(into("events"), file))
                .toList();
        upload.open();

        assertThat(Fixture.get(first).rows()).isEqualTo(1);
        assertThat(waiting)
                .map(each -> Fixture.get(each).result().skipped())
                .containsExactly(false, false, false, true);
        assertThat(commits()).isEqualTo(2);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
    }

    @Test
    void twoNodesWhoseGroupsOverlapLoadEachFileOnce() throws Exception {
        tables.with(EVENTS);
        Gate uploaded = proxy.holdReply(sql -> sql.contains("FORMAT CSV"));
        var slower = inBackground(() -> {
            assertThat(appendAll(watched, into("events"), file("a", 0, 2), file("b", 2, 4), file("c", 4, 6)))
                    .containsExactly("2", "skipped", "2");
            return null;
        });
        uploaded.awaitArrival();

        assertThat(appendAll(loader, into("events"), file("b", 2, 4), file("d", 6, 8)))
                .containsExactly("2", "2");
        uploaded.open();

        Fixture.get(slower);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 8));
    }

    @Test
    void noFilePassesOneThatMetAnOutage() throws Exception {
        tables.with(EVENTS);
        proxy.dropRequest(sql -> sql.contains("FORMAT CSV"));

        assertThat(appendAll(
                        watched,
                        into("events"),
                        file("a", 0, 1),
                        file("b", 1, 2),
                        csv("c.tsv", events(2, 3).replace(',', '\t'))))
                .allMatch(outcome -> outcome.contains("could not be reached"));

        assertThat(tables.count("events")).isZero();
    }

    @Test
    @Slow
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void theRowsAreExactWhereverAGroupWithABadMemberStopsAndAnotherOverlapsIt() throws Exception {
        tables.with(EVENTS);
        Stops stops = new Stops(proxy);
        Predicate<String> changes = sql -> !Stops.isOfLock(sql) && !Stops.isRead(sql);

        List<String> met =
                stops.atEveryStatement(changes, Stops.EVERY_WAY ? changes.negate() : null, (way, round, statement) -> {
                    // So that the node knows the table, and sends the same statements in each round.
                    watched.load(into("events"), file(round + "first", 0, 0));
                    int from = 8 * round;
                    LoadBody[] files = {
                        file(round + "a", from, from + 2),
                        file(round + "b", from + 2, from + 4),
                        csv(round + "bad.csv", "n,day,kind\n1\n"),
                        file(round + "c", from + 4, from + 6)
                    };
                    Optional<Stops.Stopped> stopped = stops.stop(
                            way,
                            statement,
                            () -> new LoadResult(
                                    false,
                                    appendAll(watched, into("events"), files).size()));
                    expireLocksOf("b");
                    assertThat(appendAll(
                                    loader,
                                    into("events"),
                                    files[1],
                                    file(round + "d", from + 6, from + 8),
                                    files[3],
                                    files[0]))
                            .allMatch(outcome -> outcome.matches("2|skipped"));
                    if (stopped.isPresent()) {
                        stopped.get().resume();
                    }
                    expireLocksOf("b");
                    loader.cleanup("*");
                    assertThat(tables.numbers("events").stream().filter(n -> n >= from))
                            .as("%s", stopped)
                            .isEqualTo(range(from, from + 8));
                    assertThat(tables.leftovers()).as("%s", stopped).isEmpty();
                    return stopped;
                });

        assertThat(met).filteredOn(kind -> kind.startsWith("RENAME")).hasSize(2);
    }

    @Test
    void aFileThatMakesAViewFailOnTheServerFailsAlone() throws Exception {
        tables.with(
                EVENTS,
                "CREATE MATERIALIZED VIEW {t}wide ENGINE = MergeTree ORDER BY () AS SELECT randomString(if(n = 1, 900000000, 1)) AS r FROM {t}events");

        List<String> outcomes = appendAll(
                loader,
                into("events").withSetting("max_memory_usage", "200000000"),
                file("a", 0, 1),
                file("b", 1, 2),
                file("c", 2, 3));

        assertThat(outcomes.get(1)).containsIgnoringCase("memory");
        assertThat(tables.numbers("events")).containsExactly(0, 2);
    }
}
