package io.github.clickhouselock.examples.reload;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.sql.SQLException;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.RoutesBuilder;
import org.apache.camel.test.junit5.CamelTestSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ReloadRoutesTest extends CamelTestSupport {
    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String url = server.serverUrl(server.createDatabase());
    private final WeatherTable table = new WeatherTable(url);
    private final Queue<String> drops = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Void> paused = new CompletableFuture<>();
    private final CompletableFuture<Void> resumed = new CompletableFuture<>();

    ReloadRoutesTest() throws SQLException {
        table.createEmpty();
    }

    @Override
    protected CamelContext createCamelContext() throws Exception {
        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(url);
        CamelContext camel = super.createCamelContext();
        camel.addComponent("clickhouse-lock", locks);
        return camel;
    }

    @Override
    protected RoutesBuilder createRouteBuilder() {
        return new ReloadRoutes(WeatherFile.read(), table, this::pauseAfterTheFirstDrop);
    }

    @AfterEach
    void closeTable() throws SQLException {
        resumed.complete(null);
        table.close();
    }

    @Test
    void aSecondReloadOfOneMonthWaitsWhileAnotherMonthGoesAhead() throws Exception {
        var first = reload("2012-02");
        paused.get(30, TimeUnit.SECONDS);

        var second = reload("2012-02");
        assertThat(reload("2012-03").get().getException()).isNull();
        assertThat(drops).containsExactly("2012-02", "2012-03");

        resumed.complete(null);
        assertThat(first.get().getException()).isNull();
        assertThat(second.get().getException()).isNull();
        assertThat(drops).containsExactly("2012-02", "2012-03", "2012-02");
        assertThat(table.totals("2012-02").rows()).isEqualTo(29);
        assertThat(table.totals("2012-03").rows()).isEqualTo(31);
    }

    private CompletableFuture<Exchange> reload(String month) {
        return template.asyncSend(
                ReloadRoutes.LOCKED, exchange -> exchange.getMessage().setHeader(ReloadRoutes.MONTH, month));
    }

    private void pauseAfterTheFirstDrop(Step step, Exchange exchange) {
        if (step == Step.DROPPED) {
            drops.add(ReloadRoutes.month(exchange));
            if (paused.complete(null)) {
                resumed.join();
            }
        }
    }
}
