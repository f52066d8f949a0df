package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.DocumentedUser;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Users whose profile or grants differ from those of the other tests' user. */
@Tag(LoadFixture.WHOLE_SERVER)
class LoadProfilesTest extends LoadFixture {
    @Override
    Fixture fixture() {
        return DocumentedUser.withOtherUsers();
    }

    private Loader as(String user, FaultProxy proxy) {
        return db.closing(new Loader(db.closing(db.builder(proxy.url())
                .username(((DocumentedUser) db.server).named(user))
                .build())));
    }

    static Set<String> profiles() {
        return new TreeSet<>(DocumentedUser.PROFILES.keySet());
    }

    @ParameterizedTest
    @MethodSource("profiles")
    void aProfileStopsNeitherALoadNorItsRecovery(String user) throws Exception {
        tables.with(EVENTS, "CREATE TABLE {t}sums (n UInt32, v UInt8) ENGINE = SummingMergeTree ORDER BY n")
                .withViews();
        Loader node = as(user, db.proxy());

        node.load(into("events"), csv("a.csv", events(0, 2)));
        dieAt(moveInto("copy"), into("events"), csv("b.csv", events(2, 4)));
        tables.sql("ALTER TABLE {t}copy ADD COLUMN more UInt8");
        assertThat(node.load(into("events"), csv("b.csv", events(2, 4))).skipped())
                .isTrue();
        node.load(into("sums").withMode(LoadMode.REPLACE_TABLE), csv("c.csv", "n,v\n1,1\n1,1"));
        tables.sql("RENAME TABLE {t}sums TO {t}moved");

        assertThat(node.forgetAll(tables.name("moved"), "")).isEqualTo(1);
        assertThat(node.list(tables.name("events"), "")).hasSize(2);
        assertThat(tables.numbers("copy")).isEqualTo(range(0, 4));
        assertThat(tables.sql("SELECT sum(c) FROM {t}total")).isEqualTo("4");
        assertThat(tables.sql("SELECT v FROM {t}moved")).isEqualTo("2");
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void aUserFromWhomATableIsHiddenLeavesItsLoadToOthers() throws Exception {
        tables.with(EVENTS, EVENTS.replace("events", "hidden"));
        dieAt("MOVE PARTITION", into("hidden"), csv("a.csv", events(0, 2)));
        dieAt("MOVE PARTITION", into("events"), csv("a.csv", events(0, 2)));

        assertThatThrownBy(() -> as("appender", db.proxy()).cleanup("*")).hasMessageContainingAll("GRANT", "hidden");

        assertThat(tables.count("events")).isEqualTo(2);
        loader.cleanup("*");
        assertThat(tables.count("hidden")).isEqualTo(2);
    }

    @Test
    void aUserWhoMayOnlyAppendFillsAViewAndRecoversAfterARestart() throws Exception {
        tables.with(
                EVENTS,
                "CREATE MATERIALIZED VIEW {t}events_view ENGINE = MergeTree ORDER BY n AS SELECT n FROM {t}events");
        FaultProxy proxy = db.proxy();
        proxy.rewrite(sql -> sql.replace("toInt64(uptime()) WHERE", "toInt64(0) WHERE"));
        Loader node = as("appender", proxy);
        dieAt("MOVE PARTITION", into("events"), csv("a.csv", events(0, 2)));

        node.cleanup("*");
        node.load(into("events"), csv("b.csv", events(2, 4)));

        assertThat(tables.numbers("events_view")).isEqualTo(range(0, 4));
        assertThatThrownBy(() -> node.load(
                        into("events").withMode(LoadMode.REPLACE_TABLE).withIgnoreViews(true),
                        csv("c.csv", events(4, 5))))
                .hasMessageContaining("GRANT SELECT, INSERT, ALTER DELETE ON");
    }
}
