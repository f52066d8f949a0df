package io.github.clickhouselock.store.classic;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.ServerFacts;
import io.github.clickhouselock.store.table.TableShape;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Meltano's table, with a key wide enough that a merge cannot collapse rival rows. */
public final class ClassicSchema implements Schema {
    private static final Logger LOG = LoggerFactory.getLogger(ClassicSchema.class);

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
                + " TTL locked_at + INTERVAL 300 SECOND COMMENT 'clickhouse-lock classic, as Meltano has it'";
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
    }

    @Override
    public void advise(Session session, TableShape shape) {
        if (!shape.engine().equals("ReplacingMergeTree")) {
            LOG.warn(
                    "Table {} is {}. Under protocol=classic, clients of different replicas can hold one lock at the same"
                            + " time. Point every client and Meltano at one server, or use protocol=keeper",
                    shape.name(),
                    shape.engine());
        }
        ServerFacts.firstIfAllowed(
                        session,
                        "SELECT database FROM system.tables WHERE name IN ('state', 'state_lock') GROUP BY database HAVING count() = 2"
                                + " ORDER BY database != "
                                + Sql.literal(shape.name().database()))
                .filter(database -> !shape.name().equals(new TableName(database, "state_lock")))
                .ifPresent(other -> LOG.warn(
                        "Table {} is not Meltano's, whose locks are in {}.state_lock, so the two do not exclude each other."
                                + " To share them, set database={} and table=state_lock",
                        shape.name(),
                        other,
                        other));
        if (shape.sortingKey().equals("state_id")) {
            LOG.warn(
                    "Table {} is ordered by state_id alone, so a merge can collapse rival rows and let two holders in."
                            + " While no lock is held, create one ORDER BY (state_id, lock_id) and EXCHANGE TABLES",
                    shape.name());
        }
    }

    @Override
    public List<String> probes(TableName name, boolean first) {
        List<String> probes = new ArrayList<>(Schema.super.probes(name, first));
        if (first) {
            // Only once, because even this delete is a mutation.
            probes.add("ALTER TABLE " + name.sql() + " DELETE WHERE 0" + Session.PINNED);
        }
        return probes;
    }
}
