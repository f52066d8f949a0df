package io.github.clickhouselock.examples.reload;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.nio.file.Path;
import java.util.List;
import org.apache.camel.CamelContext;
import org.apache.camel.RoutesBuilder;
import org.apache.camel.test.junit5.CamelTestSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class InboxRoutesTest extends CamelTestSupport {
    private static final String JANUARY = "31 rows, 173.3 mm";

    private final Site site;
    private final String january = Site.weather("2012-01");

    InboxRoutesTest(@TempDir Path home) throws Exception {
        site = new Site(home);
    }

    @Override
    protected CamelContext createCamelContext() throws Exception {
        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(site.serverUrl);
        CamelContext camel = super.createCamelContext();
        camel.addComponent("clickhouse-lock", locks);
        return camel;
    }

    @Override
    protected RoutesBuilder createRouteBuilder() {
        return new InboxRoutes(site.home);
    }

    @Test
    void loadsAFileTheSameHoweverItWasSaved() throws Exception {
        for (String text : List.of(
                january,
                january.replace("\n", "\r\n"),
                "\uFEFF" + january,
                january.replace(',', ';'),
                "\uFEFF" + (january + "\n").replace("\n", "\r\n"))) {
            load("2012-01.csv", Site.weather("2012-01-01"));
            assertThat(site.weather()).isEqualTo("1 rows, 0.0 mm");

            load("2012-01.csv", text);

            assertThat(site.files("error")).isEmpty();
            assertThat(site.weather()).isEqualTo(JANUARY);
            assertThat(site.query("SELECT weather FROM {db}.weather WHERE date = '2012-01-31'"))
                    .isEqualTo("rain");
        }
    }

    @Test
    void setsABadFileAsideWithTheReasonAndLeavesTheTableAsItWas() throws Exception {
        load("2012-01.csv", january);

        assertRefused("2012-01.word.csv", january.replace("-20,", "-20,heavy"), "heavy");
        assertRefused("2012-01.cut.csv", january.substring(0, january.length() - 12), "line 32");
        assertRefused("2012-01.gap.csv", january.replace(",10.9,", ",,"), "precipitation");
        assertRefused("2012-01.column.csv", january.replace("precipitation", "rainfall"), "rainfall");

        assertThat(site.files("archive")).containsExactly("2012-01.csv");
        assertThat(site.stagingTables()).isEmpty();
    }

    @Test
    void appendsAFileOnceToTheTableAndItsView() throws Exception {
        for (String text : List.of(january, january, Site.weather("2012-02"))) {
            site.deliver("years/2012.csv", text);
            site.awaitEmptyInboxes();

            assertThat(site.readings()).isEqualTo(JANUARY);
            assertThat(site.yearly()).isEqualTo(JANUARY);
        }
        assertThat(site.files("archive")).containsExactly("2012.csv", "2012.csv");
        assertThat(site.reason("2012.csv")).contains("with other content");
    }

    private void assertRefused(String name, String text, String reason) throws Exception {
        load(name, text);
        assertThat(site.rejected(name)).hasContent(text);
        assertThat(site.reason(name)).contains(reason);
        assertThat(site.weather()).isEqualTo(JANUARY);
    }

    private void load(String name, String text) throws Exception {
        site.deliver("months/" + name, text);
        site.awaitEmptyInboxes();
    }
}
