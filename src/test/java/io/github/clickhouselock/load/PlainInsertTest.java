package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.store.sql.Sql;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A load leaves in a table and its views what a plain {@code INSERT} would, however they are defined. */
class PlainInsertTest extends LoadFixture {
    @AfterEach
    void nothingIsLeft() {
        assertThat(tables.leftovers()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "PARTITION BY flag",
                "PARTITION BY n % toInt32(2)",
                "PARTITION BY (flag, n) SETTINGS storage_policy = 'default', index_granularity = 2, index_granularity_bytes = 0"
            })
    void everyRowArrivesWhateverThePartitionKey(String rest) throws Exception {
        tables.with("CREATE TABLE {t}events (n UInt64, flag Bool) ENGINE = MergeTree ORDER BY n " + rest);

        loader.load(into("events"), csv("a.csv", "n,flag\n1,true\n2,false\n3,true"));
        assertThat(tables.numbers("events")).containsExactly(1, 2, 3);

        loader.load(into("events").withMode(LoadMode.REPLACE_TABLE), csv("b.csv", "n,flag\n4,true"));
        assertThat(tables.numbers("events")).containsExactly(4);
    }

    @Test
    void replacedRowsStayGoneWhenTheTableIsReadFromDiskAgain() throws Exception {
        tables.with(EVENTS);
        append("a.csv", 0, 2);
        append("b.csv", 2, 4);
        tables.sql("OPTIMIZE TABLE {t}events FINAL");

        loader.load(into("events").withMode(LoadMode.REPLACE_PARTITIONS), csv("c.csv", events(4, 6)));

        tables.with("DETACH TABLE {t}events SYNC", "ATTACH TABLE {t}events");
        assertThat(tables.numbers("events")).containsExactly(4, 5);
    }

    @Test
    void rowsThatCancelOutStillReplaceTheirPartition() throws Exception {
        tables.with(
                "CREATE TABLE {t}events (day Date, amount Int32) ENGINE = SummingMergeTree PARTITION BY toYYYYMM(day) ORDER BY day",
                "INSERT INTO {t}events VALUES ('2025-01-01', 7), ('2025-02-01', 8)");
        LoadRequest months = into("events").withMode(LoadMode.REPLACE_PARTITIONS);
        LoadBody file = csv("a.csv", "day,amount\n2025-01-05,50\n2025-01-05,-50");

        assertThat(loader.load(months, file).rows()).isEqualTo(2);

        assertThat(tables.sql("SELECT amount FROM {t}events")).isEqualTo("8");
        assertThat(loader.load(months, file).skipped()).isTrue();
    }

    @Test
    void theRowsThatWereReadAreReportedAlsoIfTheEngineFoldsThem() throws Exception {
        tables.with("CREATE TABLE {t}events (n UInt32) ENGINE = ReplacingMergeTree ORDER BY n");

        LoadResult result =
                loader.load(into("events").withId("q"), LoadBody.query("SELECT number % 1000 FROM numbers(2500000)"));

        assertThat(result.rows()).isEqualTo(2_500_000).isEqualTo(ledger().get(0).rows());
        assertThat(tables.count("events")).isLessThan(10_000);
    }

    @Test
    void aSelectStarViewWhoseSourceHasGainedColumnsGetsThoseThatItsTableHas() throws Exception {
        tables.with(
                "CREATE TABLE {t}events (n UInt32) ENGINE = MergeTree ORDER BY n",
                "CREATE TABLE {t}copy AS {t}events",
                "CREATE MATERIALIZED VIEW {t}to_copy TO {t}copy AS SELECT * FROM {t}events",
                "ALTER TABLE {t}events ADD COLUMN a UInt8, ADD COLUMN b UInt8",
                "ALTER TABLE {t}copy ADD COLUMN a UInt8",
                "INSERT INTO {t}events VALUES (1, 2, 3)");

        loader.load(into("events"), csv("a.csv", "n,a,b\n1,2,3"));

        assertThat(tables.sql("SELECT * FROM {t}copy")).isEqualTo("1\t2\n1\t2");
    }

    @Test
    void aJoinGetReadsTheTableOfTheUrlsDatabase() throws Exception {
        String rates = tables.name("rates");
        tables.with(
                EVENTS,
                "CREATE TABLE {t}rates (kind String, rate UInt32) ENGINE = Join(ANY, LEFT, kind)",
                "INSERT INTO {t}rates VALUES ('click', 5)",
                "CREATE TABLE {t}copy (n UInt32) ENGINE = MergeTree ORDER BY n");
        tables.sqlInDatabase("CREATE MATERIALIZED VIEW {t}view TO {t}copy AS SELECT joinGet('" + rates
                + "', 'rate', kind) AS n FROM {t}events");

        append("a.csv", 0, 2);

        assertThat(tables.numbers("copy")).containsExactly(5, 5);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "DEFINER = app SQL SECURITY DEFINER AS SELECT n FROM {t}events AS e JOIN {t}other AS o USING n | SQL SECURITY",
                "DEFINER = app SQL SECURITY DEFINER AS SELECT n FROM {t}events WHERE n IN (SELECT n FROM {t}other) | SQL SECURITY",
                "DEFINER = app SQL SECURITY DEFINER AS SELECT n FROM {t}events WHERE kind IN ('click', 'JOIN x') | "
            })
    void aViewThatRunsAsAnotherUserIsRefusedIfItReadsMoreThanItsSource(String view, String reason) throws Exception {
        tables.with(
                EVENTS,
                "CREATE TABLE {t}other (n UInt32) ENGINE = MergeTree ORDER BY n",
                "CREATE TABLE {t}copy AS {t}other",
                "CREATE MATERIALIZED VIEW {t}view TO {t}copy " + view);

        if (reason == null) {
            append("a.csv", 0, 2);
            assertThat(tables.numbers("copy")).containsExactly(0, 1);
        } else {
            assertThatThrownBy(() -> append("a.csv", 0, 2)).hasMessageContainingAll(tables.name("view"), reason);
            assertThat(tables.count("events")).isZero();
        }
    }

    @Test
    void aViewWithASecretGetsTheRealOneOrIsRefused() {
        tables.with(
                EVENTS,
                "CREATE MATERIALIZED VIEW {t}view ENGINE = MergeTree ORDER BY () AS SELECT encrypt('aes-128-ecb', kind, '0123456789abcdef') AS s FROM {t}events");

        assertThatThrownBy(() -> append("a.csv", 0, 2)).hasMessageContainingAll(tables.name("view"), "hides");
    }

    @Test
    void stagedRowsAreSyncedToDiskBeforeTheCommit() throws Exception {
        tables.with(EVENTS).withViews();
        dieAt("RENAME TABLE", into("events"), csv("a.csv", events(0, 2)));

        assertThat(tables.sql("SELECT engine_full FROM system.tables WHERE database = '" + db.database
                                + "' AND name IN " + Sql.literals(tables.leftovers())
                                + " AND endsWith(engine, 'MergeTree')")
                        .lines())
                .hasSize(3)
                .allMatch(engine -> engine.contains("fsync_after_insert = 1, fsync_part_directory = 1"));
        loader.cleanup("*");
    }

    @Test
    void aDiscardedUploadFreesItsSpaceAtOnce() throws Exception {
        tables.with(EVENTS);
        try (Lease held = client.acquire(db.request(tables.name("events")))) {
            assertThatThrownBy(() -> loader.load(into("events").withTimeout(Duration.ZERO), csv("a.csv", events(0, 2))))
                    .isInstanceOf(LockTimeoutException.class);
            assertThat(held.isValid()).isTrue();
        }

        assertThat(tables.sql("SELECT table FROM system.dropped_tables WHERE database = '" + db.database
                        + "' AND startsWith(table, '" + db.table + "_load_')"))
                .isEmpty();
    }
}
