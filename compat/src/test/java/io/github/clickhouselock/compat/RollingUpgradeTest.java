package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_2;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * The README's route on a node of 1.2.0 and a node of this build. Each, and then the server, gets {@code kill -9} when a
 * load is in the table and not yet in its view.
 */
class RollingUpgradeTest {
    private static final int ROWS_PER_FILE = 1000;
    private static final Duration PATIENCE = Duration.ofMinutes(3);

    /** Each kill of a node costs one lease. With {@code -Dlease=30s} the route runs exactly as it is printed. */
    private static final String LEASE = System.getProperty("lease", "5s");

    private final Path home;
    private int files;

    RollingUpgradeTest(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path home) {
        this.home = home;
    }

    @Test
    void everyRowIsInTheTableAndItsViewOnce() throws Exception {
        Files.createDirectory(home.resolve("inbox"));
        ReadmeApplication application = ReadmeApplication.compile(home, LEASE);
        Map<Build, Process> nodes = new HashMap<>();

        try (LocalClickHouse server = LocalClickHouse.start()) {
            Events events = Events.create(server).withView();
            try (Link oldLink = new Link(events.serverUrl());
                    Link newLink = new Link(events.serverUrl())) {
                Map<Build, Link> links = Map.of(V1_2, oldLink, CURRENT, newLink);
                // As in an upgrade, the release has made the tables.
                nodes.put(V1_2, application.start(V1_2, oldLink.serverUrl()));
                deliver();
                awaitEmptyInbox();
                nodes.put(CURRENT, application.start(CURRENT, newLink.serverUrl()));

                for (Build victim : List.of(V1_2, CURRENT)) {
                    Link link = requireNonNull(links.get(victim));
                    Link.Stop stop = deliverUntilBetweenMoves(link, events);
                    requireNonNull(nodes.get(victim)).destroyForcibly().waitFor();
                    stop.drop();
                    nodes.put(victim, application.start(victim, link.serverUrl()));
                    awaitEmptyInbox();
                    assertExact(events);
                }

                Link.Stop stop = deliverUntilBetweenMoves(newLink, events);
                server.kill();
                stop.drop();
                server.restart();
                deliver();
                awaitEmptyInbox();
                assertExact(events);

                assertThat(nodes.values()).allMatch(Process::isAlive);
                assertNothingIsLeft(events);
                System.out.printf(
                        "%d files of %d rows are in once, by owner:%n%s%n",
                        files,
                        ROWS_PER_FILE,
                        events.sql(
                                "SELECT owner, count() FROM {db}.camel_lock_loads FINAL WHERE outcome = 'loaded' GROUP BY owner"));
            } finally {
                nodes.values().forEach(Process::destroyForcibly);
            }
        }
    }

    // The nodes share the files out, so it may take several until this one loads.
    private Link.Stop deliverUntilBetweenMoves(Link link, Events events) {
        Link.Stop stop = link.stopAt(Events.VIEWS_MOVE);
        await().atMost(PATIENCE).pollInSameThread().until(() -> {
            if (!stop.isReached() && isInboxEmpty()) {
                deliver();
            }
            return stop.isReached();
        });
        assertThat(events.sql("SELECT count() - (SELECT sum(rows) FROM {db}.totals) FROM {db}.events"))
                .as("the rows that the view lacks")
                .isEqualTo(Integer.toString(ROWS_PER_FILE));
        return stop;
    }

    /** Several files that were finished a while ago. */
    private void deliver() throws IOException {
        for (int last = files + 6; files < last; files++) {
            Path file = Events.write(home.resolve("arriving"), files * ROWS_PER_FILE, (files + 1) * ROWS_PER_FILE);
            Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60)));
            Files.move(file, home.resolve("inbox").resolve(files + ".csv"));
        }
    }

    private boolean isInboxEmpty() {
        return requireNonNull(home.resolve("inbox").toFile().list()).length == 0;
    }

    private void awaitEmptyInbox() {
        await().atMost(PATIENCE).until(this::isInboxEmpty);
    }

    private void assertExact(Events events) throws IOException {
        events.assertRows(0, (long) files * ROWS_PER_FILE);
        events.assertView((long) files * ROWS_PER_FILE);
        assertThat(home.resolve("rejected")).doesNotExist();
        try (Stream<Path> done = Files.walk(home.resolve("done"))) {
            assertThat(done.filter(Files::isRegularFile)).hasSize(files);
        }
    }

    // An upload that the server's death broke off waits for a later load or cleanup.
    private static void assertNothingIsLeft(Events events) {
        try (LockClient client =
                        LockClient.builder().serverUrl(events.serverUrl()).build();
                Loader loader = new Loader(client)) {
            await().atMost(PATIENCE).untilAsserted(() -> {
                loader.cleanup("*");
                assertThat(events.workspaces()).isEmpty();
            });
        }
    }
}
