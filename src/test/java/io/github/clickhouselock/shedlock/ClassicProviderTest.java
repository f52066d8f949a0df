package io.github.clickhouselock.shedlock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.time.Instant;
import net.javacrumbs.shedlock.core.LockConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ClassicProviderTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.CLASSIC);

    @Test
    void aLockOfFourMinutesFitsMeltanosTableAndALongerOneIsRefused() {
        ClickHouseLockProvider provider = new ClickHouseLockProvider(db.client("job"));

        assertThat(provider.lock(new LockConfiguration(Instant.now(), "a", Duration.ofMinutes(4), Duration.ZERO)))
                .isPresent();
        assertThatThrownBy(() ->
                        provider.lock(new LockConfiguration(Instant.now(), "b", Duration.ofMinutes(10), Duration.ZERO)))
                .hasMessageContaining("longer than the table's TTL allows");
    }
}
