package io.github.clickhouselock.store.classic;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.jdbc.Schema;
import io.github.clickhouselock.store.jdbc.Sql;
import io.github.clickhouselock.store.jdbc.TableName;
import io.github.clickhouselock.store.jdbc.TableShape;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Meltano's table, with a key wide enough that a merge cannot collapse rival rows. */
public final class ClassicSchema implements Schema {
    private static final Logger LOG = LoggerFactory.getLogger(ClassicSchema.class);

    private final AtomicBoolean warned = new AtomicBoolean();

    @Override
    public String user() {
        return "protocol=classic";
    }

    @Override
    public List<String> columns() {
        return List.of("state_id String", "lock_id String", "locked_at DateTime");
    }

    @Override
    public String ddl(TableName name) {
        return "CREATE TABLE IF NOT EXISTS " + name.sql()
                + " (state_id String, lock_id String, locked_at DateTime DEFAULT now())"
                + " ENGINE = ReplacingMergeTree(locked_at) ORDER BY (state_id, lock_id)"
                + " TTL locked_at + INTERVAL 300 SECOND";
    }

    @Override
    public void accept(TableShape shape) {

        boolean narrow = shape.sortingKey().equals("state_id");
        if (!shape.engine().endsWith("ReplacingMergeTree")
                || !(narrow || shape.sortingKey().equals("state_id, lock_id"))) {
            throw shape.refusal("it must be ReplacingMergeTree(locked_at) ORDER BY (state_id, lock_id), and is "
                    + Text.oneLine(shape.definition()));
        }
        Duration meltanos = Duration.of(ClassicRow.STALE_AFTER, ChronoUnit.MICROS);
        if (shape.ttl().orElse(meltanos).compareTo(meltanos) < 0) {
            throw shape.refusal("its TTL is under 300 s, so it could drop the row of a live lease");
        }
        if (narrow && !warned.getAndSet(true)) {
            LOG.warn(
                    "Table {} is ordered by state_id alone, so a merge can collapse rival rows and let two holders in."
                            + " While no lock is held, create one ORDER BY (state_id, lock_id) and EXCHANGE TABLES",
                    shape.name());
        }
    }

    @Override
    public String probe(TableName name) {
        return "INSERT INTO " + name.sql() + " (state_id) SELECT '' WHERE 0" + Sql.PINNED;
    }
}
