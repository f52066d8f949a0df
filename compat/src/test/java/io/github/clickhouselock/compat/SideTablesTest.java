package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_1;
import static io.github.clickhouselock.compat.Build.V1_2;
import static io.github.clickhouselock.compat.Versions.newTable;
import static io.github.clickhouselock.compat.Versions.sideTables;
import static io.github.clickhouselock.compat.Versions.url;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.sample.Sample;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The tables beside the lock table, which came with 1.1.0. The first version creates each, and both use it. */
@ExtendWith(Sample.class)
class SideTablesTest {
    private static final String AWKWARD = "Zürich's 100% a+b\\c:2025/01";

    static Stream<Arguments> bothWays() {
        return Stream.of(Protocol.values())
                .flatMap(protocol -> Stream.of(V1_1, V1_2)
                        .flatMap(release -> Stream.of(
                                Arguments.of(protocol, release, CURRENT), Arguments.of(protocol, CURRENT, release))));
    }

    static Stream<Arguments> bothWaysExceptClassic() {
        return bothWays().filter(arguments -> arguments.get()[0] != Protocol.CLASSIC);
    }

    @ParameterizedTest(name = "{0}: {1}, then {2}")
    @MethodSource("bothWaysExceptClassic")
    void eachHolderReadsTheStateThatTheOtherVersionLeft(Protocol protocol, Build first, Build second) throws Exception {
        String table = newTable();
        try (SideTables one = sideTables(first, protocol, url(first, protocol), table);
                SideTables other = sideTables(second, protocol, url(second, protocol), table)) {
            List<Optional<String>> texts = List.of(
                    Optional.empty(),
                    Optional.of(AWKWARD + "\n\t"),
                    Optional.of(""),
                    Optional.empty(),
                    Optional.of("2"),
                    Optional.of("1"));
            for (int turn = 1; turn < texts.size(); turn++) {
                SideTables holder = turn % 2 == 1 ? one : other;
                assertThat(holder.swapState(AWKWARD, texts.get(turn))).isEqualTo(texts.get(turn - 1));
            }
        }
    }

    @ParameterizedTest(name = "{0}: {1}, then {2}")
    @MethodSource("bothWaysExceptClassic")
    void aKeyThatOneHasStartedOrFinishedIsRefusedToTheOther(Protocol protocol, Build first, Build second)
            throws Exception {
        String table = newTable();
        try (SideTables one = sideTables(first, protocol, url(first, protocol), table);
                SideTables other = sideTables(second, protocol, url(second, protocol), table);
                Node locks = Versions.connect(second, protocol, table)) {
            assertThat(one.start(AWKWARD)).isTrue();
            assertThat(other.start(AWKWARD)).as("in progress").isFalse();

            one.finish(AWKWARD);
            // With its lock gone, only the mark can refuse it.
            await().atMost(1, MINUTES).until(() -> locks.claims("*").isEmpty());
            assertThat(other.knows(AWKWARD)).isTrue();
            assertThat(other.start(AWKWARD)).as("finished").isFalse();
            assertThat(other.knows("another")).isFalse();

            other.forget(AWKWARD);
            await().atMost(1, MINUTES).until(() -> locks.claims("*").isEmpty());
            assertThat(one.start(AWKWARD)).as("forgotten").isTrue();
            one.finish(AWKWARD);
        }
    }

    @ParameterizedTest(name = "{0}: {1}, then {2}")
    @MethodSource("bothWays")
    void bothWriteToOneHistoryAndReadItAlike(Protocol protocol, Build first, Build second) throws Exception {
        String table = newTable();
        // Each server has a history of its own.
        try (SideTables one = sideTables(first, protocol, url(0), table);
                SideTables other = sideTables(second, protocol, url(0), table)) {
            one.makeHistory(AWKWARD);
            assertReadAlike(one, other, AWKWARD, first);
            other.makeHistory("later");
            assertReadAlike(other, one, "later", second);
        }
    }

    private static void assertReadAlike(SideTables writer, SideTables reader, String name, Build owner) {
        await().atMost(1, MINUTES).until(() -> writer.history(name).size() == 3);
        assertThat(reader.history(name))
                .isEqualTo(writer.history(name))
                .map(entry -> entry.substring(1, entry.indexOf(", " + owner + ", ")))
                .containsExactlyInAnyOrder("BUSY, " + name, "RELEASED, " + name, "DETACHED, " + name + ":detached");
    }
}
