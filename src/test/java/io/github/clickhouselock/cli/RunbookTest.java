package io.github.clickhouselock.cli;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadInDoubtException;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.Settlement;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warehouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Runs every command of the runbook in a shell, with only its folders and its target table moved. */
@Slow
class RunbookTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.cluster().server(0));

    private final Warehouse tables = new Warehouse(db).with(EVENTS);
    private final LockClient client = db.client("nightly");
    private final Loader loader = db.closing(new Loader(client));
    private final LoadRequest intoEvents = LoadRequest.into(tables.name("events"));
    private final Set<String> ran = new HashSet<>();
    private Map<String, String> variables = Map.of("CLICKHOUSE_LOCK_HISTORY", "1d");

    @TempDir
    Path folder;

    @Test
    void everyCommandDoesWhatThePageSays() throws Exception {
        stuckLock();
        keysAndState(client);
        assertThat(run("history")).contains("inbox:broken.csv", "failed");
        loadAgainAndBackfill();
        loadsInDoubt();

        run("migrate");
        variables = Map.of("CLICKHOUSE_LOCK_TABLE", "cluster_lock");
        LockClient moved = db.closing(db.builder(db.server.url())
                .table("cluster_lock")
                .protocol(Protocol.KEEPER)
                .build());
        try (Lease lease = moved.acquire(db.request("orders"))) {
            assertThat(lease.readState()).isEqualTo("2024-12-31");
        }
        keysAndState(moved);

        assertThat(ran).containsExactlyInAnyOrderElementsOf(printed("sh"));
    }

    private void stuckLock() throws Exception {
        try (LockClient recorded =
                        db.builder(db.server.url()).history(Duration.ofDays(1)).build();
                Lease broken = recorded.acquire(db.request("inbox:broken.csv"))) {
            broken.markFailed();
        }
        assertThat(client.history("inbox", Instant.EPOCH)).hasSize(1);
        Lease stuck = client.acquire(db.request("orders"));
        assertThat(run("clickhouse-lock list")).contains("orders", "nightly");
        assertThat(run("status")).contains("nightly");
        run("force-release");
        assertThat(client.status("orders").isLocked()).isFalse();
        assertThatThrownBy(stuck::renew).isInstanceOf(LockLostException.class);
        assertThatThrownBy(stuck::close).isInstanceOf(LockLostException.class);
    }

    private void keysAndState(LockClient observer) throws Exception {
        run("keys mark");
        assertThat(run("keys list")).contains("2025-01.csv");
        run("keys forget");
        assertThat(observer.finishedKeys("inbox").list("")).isEmpty();

        try (Lease lease = observer.acquire(db.request("orders"))) {
            lease.writeState("2025-03-01");
        }
        assertThat(run("state get")).isEqualTo("2025-03-01\n");
        assertThat(run("state set")).contains("2025-03-01");
        try (Lease lease = observer.acquire(db.request("orders"))) {
            assertThat(lease.readState()).isEqualTo("2024-12-31");
        }
    }

    private void loadAgainAndBackfill() throws Exception {
        tables.with(
                "CREATE TABLE {t}events_per_day (day Date, c UInt64) ENGINE = SummingMergeTree ORDER BY day",
                "CREATE MATERIALIZED VIEW {t}view TO {t}events_per_day AS SELECT day, count() AS c FROM {t}events GROUP BY day");
        String january = events(0, 1) + "2,2025-01-02,x\n";
        LoadBody february = LoadBody.text(events(1, 2)).named("2025-02.csv");
        loader.load(intoEvents, LoadBody.text(january).named("2025-01.csv"));
        loader.load(intoEvents, february);
        assertThat(run("loads list")).contains("2025-01.csv", "loaded");
        write("done/2025-01.csv", january);
        assertThat(run("loads forget events 2025")).contains(tables.name("events_per_day"));
        // The statement for replicas is run by their tests.
        printed("sql").stream()
                .filter(line -> !line.contains("_commits"))
                .forEach(line -> tables.sql(line.replace(" events", " {t}events")));
        run("done/");
        assertThat(tables.numbers("events")).isEqualTo(range(0, 3));
        assertThat(tables.sql("SELECT sum(c) FROM {t}events_per_day")).isEqualTo("3");

        tables.with("DROP TABLE {t}view", "TRUNCATE TABLE {t}events");
        assertThatThrownBy(() -> loader.load(intoEvents, february)).isInstanceOf(LoadInDoubtException.class);
        run("2025-02.csv");
        assertThat(loader.load(intoEvents, february).skipped()).isTrue();
        assertThat(run("events --all")).contains("Forgot 2");
        assertThat(loader.load(intoEvents, february).skipped()).isFalse();

        write("backfill/first.csv", events(10, 16));
        write("backfill/second.csv", events(16, 22));
        run("backfill/");
        assertThat(tables.numbers("events")).isEqualTo(range(10, 22));
        tables.sql("TRUNCATE TABLE {t}events");
    }

    private void loadsInDoubt() throws Exception {
        leaveInDoubt("a", 0, 1);
        run("a.csv --publish");
        tables.sql("ALTER TABLE {t}events RENAME COLUMN sort TO kind");
        leaveInDoubt("b", 1, 2);
        run("b.csv");
        leaveInDoubt("c", 2, 3);
        run("--discard");
        leaveInDoubt("d", 4, 6);
        run("--part");
        loader.settle(tables.name("events"), "d.csv", Settlement.PUBLISH);

        assertThat(tables.numbers("events")).containsExactly(0, 5);
        assertThat(tables.leftovers()).isEmpty();
        assertThat(loader.list(tables.name("events"), "").filter(load -> load.outcome() == LoadRecord.Outcome.LOADED))
                .extracting(LoadRecord::id)
                .contains("a.csv", "b.csv", "d.csv")
                .doesNotContain("c.csv");
    }

    /** A column has another name between the load's commit and its publish. */
    private void leaveInDoubt(String name, int from, int to) throws Exception {
        FaultProxy proxy = db.proxy();
        Loader held = db.closing(new Loader(db.client(name, proxy)));
        Gate publish = proxy.holdRequest(sql -> sql.contains("MOVE PARTITION"));
        var load = new FutureTask<>(
                () -> held.load(intoEvents, LoadBody.text(events(from, to)).named(name + ".csv")));
        new Thread(load).start();
        publish.awaitArrival();
        tables.sql("ALTER TABLE {t}events RENAME COLUMN kind TO sort");
        publish.open();
        assertThatThrownBy(() -> Fixture.get(load)).hasCauseInstanceOf(LoadInDoubtException.class);
        if (name.equals("a")) {
            tables.sql("ALTER TABLE " + db.database + "." + tables.leftovers().get(0) + " RENAME COLUMN kind TO sort");
        } else {
            tables.sql("ALTER TABLE {t}events RENAME COLUMN sort TO kind");
        }
    }

    private void write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        Files.writeString(folder.resolve(name), text);
    }

    private static List<String> printed(String language) throws IOException {
        return Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("docs", "operations.md")))
                .results()
                .flatMap(block -> block.group(1).lines())
                .toList();
    }

    /** Runs the one printed command that has these words, and returns its output. */
    private String run(String words) throws Exception {
        List<String> found =
                printed("sh").stream().filter(line -> line.contains(words)).toList();
        assertThat(found).as(words).hasSize(1);
        ran.add(found.get(0));
        String script = found.get(0)
                .replace("clickhouse-lock ", "\"$@\" ")
                .replace(" events ", " " + tables.name("events") + " ")
                .replaceAll(" (done|backfill)/", " " + folder + "/$1/");
        return new Tool(
                        db,
                        variables,
                        tool -> Stream.concat(Stream.of("sh", "-c", script, "sh"), tool.stream())
                                .toList())
                .result();
    }
}
