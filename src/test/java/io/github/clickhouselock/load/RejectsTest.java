package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.store.sql.TableName;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Bad rows that a load leaves out, and the check that lists them. */
class RejectsTest extends FileFixture {
    private static final String FILE =
            "Title\nn;day;kind\n1;15.01.2025;a\n\n-1;15.01.2025;\"two\nlines\"\n2;15.02.2025;b\n;30.02.2025;c\n";

    private String rejects(String columns) {
        return tables.sql("SELECT " + columns + " FROM " + db.qualified() + "_rejects ORDER BY id, line FORMAT TSVRaw");
    }

    @BeforeEach
    void createTable() {
        tables.with(EVENTS);
    }

    @Test
    void badRowsAreKeptOnceWithTheirLineAndOneMoreRejectsTheLoad() throws Exception {
        tables.withViews();
        assertThat(rejection(into("events").withMaxBadRows(1), csv("a.csv", FILE)))
                .contains("line 5", "more bad rows than the 1");
        assertThat(rejects("id")).isEmpty();

        LoadRequest request = into("events").withMaxBadRows(2);
        assertThat(loader.load(request, csv("a.csv", FILE))).isEqualTo(new LoadResult(false, 2, 2));
        assertThat(loader.load(request, csv("a.csv", FILE)).skipped()).isTrue();

        assertThat(tables.numbers("copy")).containsExactly(1, 2).isEqualTo(tables.numbers("events"));
        assertThat(rejects("id, line, `column`, value, text"))
                .isEqualTo("a.csv\t5\tn\t-1\t-1;15.01.2025;\"two\nlines\"\na.csv\t8\tn\t\t;30.02.2025;c");
        assertThat(rejects("target, reason"))
                .contains(
                        db.database + "." + tables.name("events"),
                        "not a whole number that fits UInt32",
                        "has no value");
    }

    @Test
    void theBadRowsOfOtherFormatsAreKeptAsJson() throws Exception {
        LoadRequest request = into("events").withMaxBadRows(1);
        String select = "SELECT number::Int8 - 1 AS n, toDate('2025-01-15') AS day, 'x' AS kind FROM numbers(2)";

        loader.load(
                request, csv("a.json", "{\"n\":0,\"day\":\"2025-01-15\",\"kind\":\"x\"}\n{\"n\":-1,\"kind\":\"x\"}"));
        loader.load(request, parquet(select));
        loader.load(request.withId("q"), LoadBody.query(select));

        assertThat(tables.numbers("events")).containsExactly(0, 0, 0);
        assertThat(rejects("line, text").lines())
                .containsExactly(
                        "2\t{\"n\":\"-1\",\"kind\":\"x\"}",
                        "1\t{\"n\":-1,\"day\":\"2025-01-15\",\"kind\":\"x\"}",
                        "1\t{\"n\":-1,\"day\":\"2025-01-15\",\"kind\":\"x\"}");
    }

    @Test
    void theBadRowsOfAReplacementAreAppendedAndSurviveItsNode() throws Exception {
        LoadRequest request = into("events").withMaxBadRows(2).withMode(LoadMode.REPLACE_TABLE);
        loader.load(request, csv("a.csv", FILE));
        dieAt(
                "TO TABLE " + new TableName(db.database, db.table + "_rejects").sql(),
                request,
                csv("b.csv", FILE),
                csv("c.csv", FILE));

        afterRestart().cleanup("*");

        assertThat(tables.numbers("events")).containsExactly(1, 1, 2, 2);
        assertThat(rejects("id").lines()).containsExactly("a.csv", "a.csv", "b.csv", "b.csv", "c.csv", "c.csv");
    }

    @Test
    void aTableOfRejectsOfALaterFormatIsRefused() throws Exception {
        loader.load(into("events").withMaxBadRows(2), csv("a.csv", FILE));
        tables.sql("ALTER TABLE " + db.qualified() + "_rejects MODIFY COMMENT 'clickhouse-lock rejects, format 2'");

        assertThatThrownBy(() -> loader.load(into("events").withMaxBadRows(2), csv("b.csv", FILE)))
                .hasMessageContaining("format 2");
        assertThat(tables.count("events")).isEqualTo(2);
    }

    @Test
    void aCheckListsTheFirstHundredProblemsAndChangesNothing() throws Exception {
        assertThat(loader.check(into("events"), csv("a.csv", FILE)))
                .extracting(problem -> problem.replaceFirst(" has .*", ""))
                .containsExactly("line 5: column 'n'", "line 8: column 'n'", "line 8: column 'day'");
        assertThat(loader.check(into("events"), csv("a.csv", "n,day,kind\n" + "x,y,z\n".repeat(500))))
                .hasSize(100);
        assertThat(loader.check(into("events"), csv("a.csv", "n,dya\n")))
                .singleElement()
                .asString()
                .contains("did you mean 'day'");
        assertThat(loader.check(into("events"), csv("a.csv", events(0, 3)))).isEmpty();

        assertThat(tables.count("events")).isZero();
        assertThat(ledger()).isEmpty();
    }

    @Test
    void optionsThatNeedTheRulesAreRefusedWithoutThem() {
        assertThatThrownBy(() -> loader.load(into("events").withMaxBadRows(1).withStrict(false), csv("a.csv", FILE)))
                .hasMessageContaining("strict=false");
        assertThatThrownBy(() -> loader.load(into("events").withLocale("de").withFormat("Values"), csv("a", "(1)")))
                .hasMessageContaining("'Values'");
    }
}
