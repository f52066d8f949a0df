package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.RELEASES;
import static io.github.clickhouselock.compat.Versions.connect;
import static io.github.clickhouselock.compat.Versions.newTable;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.compat.Node.Grant;
import io.github.clickhouselock.compat.Node.Terms;
import io.github.clickhouselock.sample.Sample;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A client of a release and one of this build on the same table, as during a rolling upgrade or a rollback. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(Sample.class)
class MixedVersionsTest {
    private static final int ROUNDS = 10;
    // A name that each table format has to escape or encode.
    private static final String AWKWARD = "Zürich's 100% a+b\\c:2025/01";

    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterAll
    void stop() {
        threads.shutdownNow();
    }

    Stream<Arguments> eachRelease() {
        return Stream.of(Protocol.values())
                .flatMap(protocol -> RELEASES.stream().map(release -> Arguments.of(protocol, release)));
    }

    Stream<Arguments> bothWays() {
        return eachRelease()
                .map(Arguments::get)
                .flatMap(pair ->
                        Stream.of(Arguments.of(pair[0], pair[1], CURRENT), Arguments.of(pair[0], CURRENT, pair[1])));
    }

    Stream<Arguments> bothWaysExceptClassic() {
        return bothWays().filter(arguments -> arguments.get()[0] != Protocol.CLASSIC);
    }

    @Test
    void eachVersionRunsFromItsOwnJar() throws Exception {
        for (Build build : Stream.concat(RELEASES.stream(), Stream.of(CURRENT)).toList()) {
            try (Node node = connect(build, Protocol.QUEUE, newTable())) {
                Class<?> client = node.getClass().getClassLoader().loadClass(LockClient.class.getName());
                assertThat(client.getProtectionDomain()
                                .getCodeSource()
                                .getLocation()
                                .toURI())
                        .isEqualTo(build.jar("").toUri());
            }
        }
    }

    @ParameterizedTest(name = "{0}: {1} writes, {2} reads")
    @MethodSource("bothWays")
    void aTableThatOneWroteMeansTheSameToTheOther(Protocol protocol, Build first, Build second) throws Exception {
        String table = newTable();
        Grant finished;
        Grant detached;
        Grant crashed;
        Grant overrun;
        try (Node writer = connect(first, protocol, table)) {
            overrun = writer.acquire("overrun", Terms.OVERRUNNING);
            finished = writer.acquire("released", Terms.PLAIN);
            finished.close();
            detached = writer.acquire("detached", Terms.DETACHED);
            detached.close();
            writer.acquire("cooling", Terms.COOLING).close();
            // Closing the client leaves these two to expire, as a crash would.
            writer.acquire("held", Terms.PLAIN).renew();
            crashed = writer.acquire("crashed", Terms.BRIEF);
        }

        try (Node reader = connect(second, protocol, table)) {
            assertThat(reader.claims("released")).isEmpty();
            assertThat(reader.claims("held")).containsExactly("HELD " + first);
            assertThat(reader.claims("detached")).containsExactly("HELD " + first);
            assertThat(reader.claims("cooling")).containsExactly("COOLING " + first);
            for (String name : List.of("held", "detached", "cooling")) {
                assertThat(reader.isRefused(name, Terms.PLAIN)).as(name).isTrue();
            }

            reader.renew("detached", detached.id());
            reader.release("detached", detached.id());
            assertFollows(protocol, detached, reader.acquire("detached", Terms.PLAIN), false);
            assertFollows(protocol, finished, reader.acquire("released", Terms.PLAIN), false);
            assertFollows(protocol, overrun, reader.acquire("overrun", Terms.PLAIN), true);
            assertFollows(protocol, crashed, reader.acquire("crashed", Terms.PLAIN), true);
        }
    }

    @ParameterizedTest(name = "{0}: {1} holds, {2} waits")
    @MethodSource("bothWays")
    void oneWaitsUntilTheOtherReleases(Protocol protocol, Build first, Build second) throws Exception {
        String table = newTable();
        try (Node holder = connect(first, protocol, table);
                Node rival = connect(second, protocol, table)) {
            Grant held = holder.acquire(AWKWARD, Terms.PLAIN);
            assertThat(rival.isRefused(AWKWARD, Terms.PLAIN)).isTrue();
            Future<Grant> next = threads.submit(() -> rival.acquire(AWKWARD, Terms.PLAIN));
            if (protocol != Protocol.CLASSIC) {
                await().atMost(1, MINUTES)
                        .untilAsserted(() -> assertThat(holder.claims(AWKWARD))
                                .containsExactly("HELD " + first, "WAITING " + second));
            }
            held.renew();
            assertThat(next).isNotDone();
            held.close();
            assertFollows(protocol, held, next.get(), false);
        }
    }

    @ParameterizedTest(name = "{0}: {1}, then {2}")
    @MethodSource("bothWaysExceptClassic")
    void sharedHoldsAndPermitsCountAcrossVersions(Protocol protocol, Build first, Build second) throws Exception {
        String table = newTable();
        try (Node one = connect(first, protocol, table);
                Node other = connect(second, protocol, table)) {
            Grant reading = one.acquire("shared", Terms.SHARED);
            assertThat(other.isRefused("shared", Terms.SHARED)).isFalse();
            assertThat(other.isRefused("shared", Terms.PLAIN)).isTrue();
            reading.close();

            List<Grant> permits =
                    List.of(one.acquire("pool", Terms.TWO_PERMITS), other.acquire("pool", Terms.TWO_PERMITS));
            assertThat(other.isRefused("pool", Terms.TWO_PERMITS)).isTrue();
            permits.forEach(Grant::close);
        }
    }

    @ParameterizedTest(name = "{0}: beside {1}")
    @MethodSource("eachRelease")
    void aRaceHasOneHolderAtATimeAndRisingTokens(Protocol protocol, Build release) throws Exception {
        String table = newTable();
        AtomicInteger inside = new AtomicInteger();
        Queue<Long> tokens = new ConcurrentLinkedQueue<>();
        try (Node older = connect(release, protocol, table);
                Node newer = connect(CURRENT, protocol, table)) {
            // Two for each client, so that handoffs within a client take part.
            List<Callable<Integer>> racers = new ArrayList<>();
            for (Node node : List.of(older, newer, older, newer)) {
                racers.add(() -> {
                    Grant grant = node.acquire("race", Terms.PLAIN);
                    int holders = inside.incrementAndGet();
                    grant.token().ifPresent(tokens::add);
                    Versions.CLUSTER.server(0).query("SELECT sleep(0.02)");
                    inside.decrementAndGet();
                    grant.close();
                    return holders;
                });
            }
            for (int round = 0; round < ROUNDS; round++) {
                for (Future<Integer> holders : threads.invokeAll(racers)) {
                    assertThat(holders.get()).as("holders at once").isOne();
                }
            }
            assertThat(List.copyOf(tokens))
                    .hasSize(protocol == Protocol.CLASSIC ? 0 : ROUNDS * racers.size())
                    .isSorted()
                    .doesNotHaveDuplicates();
        }
    }

    private static void assertFollows(Protocol protocol, Grant earlier, Grant later, boolean abandoned) {
        later.close();
        assertThat(later.abandoned()).as("abandoned").isEqualTo(abandoned);
        if (protocol != Protocol.CLASSIC) {
            assertThat(later.token().orElseThrow())
                    .isGreaterThan(earlier.token().orElseThrow());
        }
    }
}
