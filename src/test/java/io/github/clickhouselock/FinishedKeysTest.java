package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class FinishedKeysTest {
    private static final Duration DAY = Duration.ofDays(1);

    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @RegisterExtension
    final Fixture memory = Fixture.inMemory();

    @Test
    void keysAreMarkedListedInOrderAndForgottenFromAnyClient() {
        for (Fixture db : List.of(queue, keeper, memory)) {
            FinishedKeys inbox = db.client("a").finishedKeys("inbox");
            LockClient other = db.client("b");
            List.of("b/2.csv", "a 'ü'\\%_.csv", "b/1.csv").forEach(key -> inbox.mark(key, DAY));
            other.finishedKeys("inbox2").mark("b/3.csv", DAY);

            assertThat(other.finishedKeys("inbox").list("").map(FinishedKeys.Entry::key))
                    .containsExactly("a 'ü'\\%_.csv", "b/1.csv", "b/2.csv");
            assertThat(other.finishedKeys("inbox").forget("b/1.csv")).isTrue();
            assertThat(inbox.forget("b/1.csv")).isFalse();
            assertThat(inbox.list("b/")).singleElement().satisfies(entry -> {
                assertThat(entry.key()).isEqualTo("b/2.csv");
                assertThat(Duration.between(Instant.now(), entry.expiresAt()))
                        .isBetween(DAY.minusMinutes(5), DAY.plusMinutes(5));
            });
        }
    }
}
