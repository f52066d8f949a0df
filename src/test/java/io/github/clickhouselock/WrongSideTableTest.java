package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.Fixture;
import java.time.Instant;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An error about a table beside the lock table names that table, and does not blame the lock table. */
class WrongSideTableTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final LockClient client = db.client("node");

    private void use(String suffix) {
        switch (suffix) {
            case "history" -> client.history("*", Instant.EPOCH);
            case "state" -> client.internals().checkStateTable();
            default -> client.internals().storedKeys().isFinished("key", 0);
        }
    }

    private void assertBlames(String suffix) {
        assertThatThrownBy(() -> use(suffix))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContainingAll("the table of " + suffix, db.table + "_" + suffix)
                .hasMessageNotContainingAny("lock table", "hold these locks");
    }

    @ParameterizedTest
    @ValueSource(strings = {"history", "state", "keys"})
    void anotherTableHasItsName(String suffix) {
        db.server.query("CREATE TABLE " + db.qualified() + "_" + suffix + " (note String) ENGINE = Memory");

        assertBlames(suffix);
    }

    @ParameterizedTest
    @CsvSource({
        "state, ALTER TABLE %s DROP COLUMN value",
        "keys, ALTER TABLE %s DROP COLUMN finished",
        "state, DROP TABLE %s",
        "keys, DROP TABLE %s"
    })
    void itIsDamagedWhileInUse(String suffix, String damage) {
        use(suffix);
        db.server.query(damage.formatted(db.qualified() + "_" + suffix));

        assertBlames(suffix);
    }
}
