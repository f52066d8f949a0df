package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_2;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadInDoubtException;
import io.github.clickhouselock.load.LoadMode;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.LoadRecord.Outcome;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.Settlement;
import io.github.clickhouselock.sample.Sample;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Loads, which came with 1.2.0. That release runs as its command line, and this build in the test's JVM. */
@ExtendWith(Sample.class)
class LoadsTest {
    private static final Map<String, String> STATEMENTS = Map.of(
            "commit",
            Events.COMMIT,
            "first move",
            Events.FIRST_MOVE,
            "view's move",
            Events.VIEWS_MOVE,
            "ledger",
            Events.LEDGER);
    private static final LoadRequest APPEND = LoadRequest.into("events");

    private final Events events = Events.create(Versions.CLUSTER.server(0));
    private final LockClient client = client(events.serverUrl());
    private final Loader loader = new Loader(client);
    private final Path folder;

    LoadsTest(@TempDir Path folder) {
        this.folder = folder;
    }

    @AfterEach
    void close() {
        loader.close();
        client.close();
    }

    private static LockClient client(String url) {
        return LockClient.builder().serverUrl(url).protocol(Protocol.QUEUE).build();
    }

    private static List<String> at(String url) {
        return List.of("--url", url, "--protocol", "queue");
    }

    private Tool.Result run(Build build, String... arguments) throws Exception {
        return new Tool(build, "camel_lock").run(List.of(arguments), at(events.serverUrl()));
    }

    private static Process startOldLoad(String url, LoadMode mode, Path file) throws IOException {
        Tool tool = new Tool(V1_2, "camel_lock");
        List<String> command = tool.command("load", "events", file.toString(), "--mode", option(mode));
        command.addAll(at(url));
        return tool.process(command)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    private static String option(LoadMode mode) {
        return mode.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private Path file(String name, int from, int to) throws IOException {
        return Events.write(folder.resolve(name), from, to);
    }

    private List<Outcome> outcomes() {
        return loader.list("events", "").map(LoadRecord::outcome).toList();
    }

    /** In place of waiting for the leases. */
    private void breakLocks() {
        client.list("*").forEach(claim -> client.forceRelease(claim.name()));
    }

    private void killOldLoadAt(String statement, LoadMode mode, Path file) throws Exception {
        try (Link link = new Link(events.serverUrl())) {
            Link.Stop stop = link.stopAt(STATEMENTS.getOrDefault(statement, statement));
            Process old = startOldLoad(link.serverUrl(), mode, file);
            try {
                stop.await();
            } finally {
                old.destroyForcibly().waitFor();
            }
        }
        breakLocks();
    }

    private void cutOffNewLoadAt(String statement, LoadMode mode, Path file) throws Exception {
        Link link = new Link(events.serverUrl());
        try (LockClient cutOff = client(link.serverUrl());
                Loader dying = new Loader(cutOff)) {
            Link.Stop stop = link.stopAt(STATEMENTS.getOrDefault(statement, statement));
            FutureTask<?> load = new FutureTask<>(() -> dying.load(APPEND.withMode(mode), LoadBody.file(file)));
            try (link) {
                new Thread(load).start();
                stop.await();
            }
            assertThatThrownBy(() -> load.get(1, MINUTES)).hasMessageContaining("LockStoreException");
        }
        breakLocks();
    }

    @ParameterizedTest(name = "the release writes: {0}")
    @ValueSource(booleans = {true, false})
    void aLedgerThatOneWroteOpensWholeInTheOther(boolean releaseWrites) throws Exception {
        Build writer = releaseWrites ? V1_2 : CURRENT;
        Build reader = releaseWrites ? CURRENT : V1_2;
        String replaced = file("replaced.csv", 0, 8).toString();
        String appended = file("it's appended.csv", 8, 16).toString();
        String forgotten = file("forgotten.csv", 16, 24).toString();
        String bad = Files.writeString(folder.resolve("bad.csv"), "n,day\nmany,2025-01-15\n")
                .toString();
        assertThat(run(writer, "load", "events", replaced, "--mode", "replace-table")
                        .status())
                .isZero();
        assertThat(run(writer, "load", "events", appended, forgotten, bad).status())
                .isEqualTo(65);
        events.sql("DELETE FROM {db}.events WHERE n >= 16");
        assertThat(run(writer, "loads", "forget", "events", "forgotten.csv").status())
                .isZero();

        JsonNode released = new ObjectMapper()
                .readTree(run(V1_2, "loads", "list", "events", "--json").output());
        JsonNode current = new ObjectMapper()
                .readTree(run(CURRENT, "loads", "list", "events", "--json").output());
        assertThat(released.findValuesAsText("id")).contains("replaced.csv", "it's appended.csv", "bad.csv");
        assertThat(current).hasSameSizeAs(released);
        for (int load = 0; load < released.size(); load++) {
            assertThat(current.get(load).properties())
                    .containsAll(released.get(load).properties());
        }

        assertThat(run(reader, "load", "events", replaced, "--mode", "replace-table")
                        .status())
                .isZero();
        assertThat(run(reader, "load", "events", appended, forgotten).status()).isZero();
        events.assertRows(0, 24);
    }

    @ParameterizedTest(name = "killed at its {0}")
    @CsvSource({
        "commit, UPLOADING, 0",
        "first move, PUBLISHING, 0",
        "view's move, PUBLISHING, 8",
        "ledger, PUBLISHING, 8"
    })
    void theReleasesUnfinishedAppendLandsOnce(String statement, Outcome listed, int rowsIn) throws Exception {
        events.withView();
        Path file = file("a.csv", 0, 8);
        killOldLoadAt(statement, LoadMode.APPEND, file);
        events.assertRows(0, rowsIn);
        assertThat(outcomes()).containsExactly(listed);

        loader.cleanup("*");

        assertThat(events.workspaces()).isEmpty();
        assertThat(loader.load(APPEND, LoadBody.file(file)).skipped()).isEqualTo(listed == Outcome.PUBLISHING);
        assertThat(outcomes()).containsExactly(Outcome.LOADED);
        events.assertRows(0, 8);
        events.assertView(8);
    }

    @ParameterizedTest(name = "{0}, killed at its {1}")
    @CsvSource({
        "REPLACE_PARTITIONS, commit",
        "REPLACE_PARTITIONS, first move",
        "REPLACE_PARTITIONS, ledger",
        "REPLACE_TABLE, first move"
    })
    void theReleasesUnfinishedReplaceIsFinished(LoadMode mode, String statement) throws Exception {
        events.sql("INSERT INTO {db}.events VALUES (100, '2025-01-01')");
        Path file = file("a.csv", 0, 8);
        killOldLoadAt(statement, mode, file);

        assertThat(loader.load(APPEND.withMode(mode), LoadBody.file(file)).skipped())
                .isEqualTo(!statement.equals("commit"));

        assertThat(events.workspaces()).isEmpty();
        assertThat(outcomes()).containsExactly(Outcome.LOADED);
        events.assertRows(0, 8);
    }

    @Test
    void theReleasesReplaceIsNotRepeatedOverNewerRows() throws Exception {
        killOldLoadAt("ledger", LoadMode.REPLACE_PARTITIONS, file("a.csv", 0, 8));
        events.sql("INSERT INTO {db}.events VALUES (8, '2025-01-15')");

        loader.cleanup("*");

        events.assertRows(0, 9);
        assertThat(outcomes()).singleElement().isIn(Outcome.LOADED, Outcome.IN_DOUBT);
    }

    @Test
    void theReleasesLoadInDoubtIsListedAndCanBeSettled() throws Exception {
        Path file = file("a.csv", 0, 8);
        killOldLoadAt("first move", LoadMode.APPEND, file);
        events.sql("ALTER TABLE {db}.events ADD COLUMN note Nullable(String)");
        run(V1_2, "cleanup");
        events.sql("ALTER TABLE {db}.events DROP COLUMN note");

        assertThat(outcomes()).containsExactly(Outcome.IN_DOUBT);
        assertThatThrownBy(() -> loader.load(APPEND, LoadBody.file(file))).isInstanceOf(LoadInDoubtException.class);
        assertThat(loader.settle("events", "a.csv", Settlement.PUBLISH)).isTrue();

        assertThat(loader.load(APPEND, LoadBody.file(file)).skipped()).isTrue();
        assertThat(events.workspaces()).isEmpty();
        events.assertRows(0, 8);
    }

    @ParameterizedTest(name = "{0}, cut off at its {1}")
    @CsvSource({
        "APPEND, first move, 0",
        "APPEND, ledger, 8",
        "REPLACE_PARTITIONS, first move, 0",
        "REPLACE_TABLE, ledger, 8"
    })
    void aLoadThatThisBuildCommittedStopsTheRelease(LoadMode mode, String statement, int rowsIn) throws Exception {
        Path file = file("a.csv", 0, 8);
        cutOffNewLoadAt(statement, mode, file);
        String workspace = events.workspaces();

        run(V1_2, "cleanup");
        Tool.Result again = run(V1_2, "load", "events", file.toString(), "--mode", option(mode));

        assertThat(again.status()).isNotZero();
        assertThat(events.workspaces()).isNotEmpty().isEqualTo(workspace);
        events.assertRows(0, rowsIn);

        breakLocks();
        loader.cleanup("*");
        assertThat(startOldLoad(events.serverUrl(), mode, file).waitFor()).isZero();
        assertThat(outcomes()).containsExactly(Outcome.LOADED);
        events.assertRows(0, 8);
    }

    @Test
    void neitherPublishesWhileTheOtherDoes() throws Exception {
        events.withView();
        Path first = file("a.csv", 0, 8);
        Path second = file("b.csv", 8, 16);
        Path third = file("c.csv", 16, 24);
        try (Link link = new Link(events.serverUrl());
                LockClient held = client(link.serverUrl());
                Loader heldUp = new Loader(held)) {
            Link.Stop oldMove = link.stopAt(Events.FIRST_MOVE);
            Process old = startOldLoad(link.serverUrl(), LoadMode.APPEND, first);
            oldMove.await();
            Throwable refusal =
                    catchThrowable(() -> loader.load(APPEND.withTimeout(Duration.ZERO), LoadBody.file(second)));
            oldMove.letGo();
            assertThat(refusal).isInstanceOf(LockTimeoutException.class);
            assertThat(old.waitFor()).isZero();

            Link.Stop newMove = link.stopAt(Events.FIRST_MOVE);
            FutureTask<?> load = new FutureTask<>(() -> heldUp.load(APPEND, LoadBody.file(second)));
            new Thread(load).start();
            newMove.await();
            assertThat(run(V1_2, "load", "events", third.toString(), "--timeout", "0")
                            .status())
                    .isNotZero();
            events.assertRows(0, 8);
            newMove.letGo();
            load.get(1, MINUTES);
        }
        events.assertRows(0, 16);
        events.assertView(16);
    }

    @Test
    void aFileThatBothHaveUploadedLandsOnce() throws Exception {
        events.withView();
        Path file = file("a.csv", 0, 8);
        try (Link link = new Link(events.serverUrl())) {
            Link.Stop upload = link.stopAt("FORMAT( |%20|\\+)CSV");
            Process old = startOldLoad(link.serverUrl(), LoadMode.APPEND, file);
            upload.await();
            assertThat(loader.load(APPEND, LoadBody.file(file)).skipped()).isFalse();
            upload.letGo();
            assertThat(old.waitFor()).isZero();
        }
        assertThat(events.workspaces()).isEmpty();
        events.assertRows(0, 8);
        events.assertView(8);
    }
}
