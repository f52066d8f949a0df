package io.github.clickhouselock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.camel.cluster.ClickHouseLockClusterService;
import io.github.clickhouselock.support.Slow;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.camel.CamelContext;
import org.apache.camel.FluentProducerTemplate;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.cluster.CamelClusterService;
import org.apache.camel.component.mock.MockEndpoint;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthEndpoint;
import org.springframework.boot.actuate.health.Status;
import org.springframework.context.ConfigurableApplicationContext;

class ApplicationTest extends BootTest {

    @ParameterizedTest
    @ValueSource(strings = {"java", "yaml", "xml"})
    void policyProducerAndConsumerWorkWithPlaceholders(String dsl) throws Exception {
        try (var app = boot(
                beans -> {
                    if (dsl.equals("java")) {
                        beans.registerBean(JavaRoutes.class, JavaRoutes::new);
                    }
                },
                serverUrl,
                "lock.name=sales",
                "lock.lease=1s",
                "camel.main.routes-include-pattern=classpath:spring-routes/*." + dsl)) {
            CamelContext camel = app.getBean(CamelContext.class);
            FluentProducerTemplate send = camel.createFluentProducerTemplate();
            MockEndpoint stale = camel.getEndpoint("mock:stale", MockEndpoint.class);
            stale.expectedHeaderReceived(ClickHouseLockHeaders.NAME, "sales:feb");
            stale.setResultWaitTime(20_000);

            assertThat(send.withBody("jan")
                            .to("direct:policy")
                            .request(LockStatus.class)
                            .holders())
                    .extracting(LockInfo::name)
                    .containsExactly("sales:jan");
            assertThat(app.getBean(LockClient.class).status("sales:jan").holders())
                    .isEmpty();

            send.withBody("feb").to("direct:abandon").request();
            stale.assertIsSatisfied();
        }
    }

    static final class JavaRoutes extends RouteBuilder {
        @Override
        public void configure() {
            from("direct:policy")
                    .policy(new ClickHouseLockPolicy("clickhouse-lock:{{lock.name}}?key=${body}"))
                    .to("clickhouse-lock:{{lock.name}}?key=${body}&operation=status");
            from("direct:abandon")
                    .to("clickhouse-lock:{{lock.name}}?key=${body}&lease={{lock.lease}}&releaseOnCompletion=false");
            from("clickhouse-lock:{{lock.name}}?delay=100").to("mock:stale");
        }
    }

    @Test
    @Slow
    void leadershipPassesOnWhenTheLeaderStops() throws Exception {
        var first = new CountDownLatch(1);
        var second = new CountDownLatch(1);
        try (var leader = candidate(first)) {
            assertThat(first.await(20, TimeUnit.SECONDS)).isTrue();
            try (var successor = candidate(second)) {
                LockClient locks = successor.getBean(LockClient.class);
                await().until(() -> locks.list("leader").size() == 2);
                assertThat(second.getCount()).isOne();
                assertThat(successor
                                .getBean(CamelContext.class)
                                .hasService(ClickHouseLockClusterService.class)
                                .getLease())
                        .isEqualTo("1m");

                leader.close();
                assertThat(second.await(20, TimeUnit.SECONDS)).isTrue();
            }
        }
    }

    private ConfigurableApplicationContext candidate(CountDownLatch leads) {
        RouteBuilder routes = new RouteBuilder() {
            @Override
            public void configure() {
                from("master:jobs:timer:tick?delay=0").process(exchange -> leads.countDown());
            }
        };
        return boot(
                beans -> beans.registerBean(RouteBuilder.class, () -> routes),
                serverUrl,
                "camel.cluster.clickhouse-lock.enabled=true",
                "camel.cluster.clickhouse-lock.lease=1m");
    }

    @Test
    void theInjectedClientIsTheComponentsAndStopsWithIt() throws Exception {
        try (var app = boot(serverUrl)) {
            LockClient locks = app.getBean(LockClient.class);
            ClickHouseLockComponent component = app.getBean(ClickHouseLockComponent.class);
            assertThat(locks).isSameAs(component.client());
            assertThat(app.getBean(CamelContext.class).hasService(CamelClusterService.class))
                    .isNull();
            locks.acquire(LockRequest.of("sales")).close();

            app.close();
            assertThat(component.isStopped()).isTrue();
            assertThatThrownBy(() -> locks.acquire(LockRequest.of("sales"))).isInstanceOf(RuntimeException.class);
        }
    }

    @Test
    void actuatorShowsTheHealthCheckAndTheMeters() throws Exception {
        try (var app = boot(serverUrl, "camel.health.exposure-level=full")) {
            app.getBean(LockClient.class)
                    .acquire(LockRequest.of("sales").withKey("jan"))
                    .close();
            MeterRegistry meters = app.getBean(MeterRegistry.class);
            await().ignoreExceptions()
                    .until(() -> meters.get("clickhouse.lock.wait")
                                    .tag("name", "sales")
                                    .timer()
                                    .count()
                            == 1);
            assertThat(camelHealth(app).getStatus()).isEqualTo(Status.UP);
            assertThat(camelHealth(app).getDetails().toString()).contains("clickhouse-lock");

            server.query("DROP DATABASE " + database);
            assertThat(camelHealth(app).getStatus()).isEqualTo(Status.DOWN);
        }
    }

    private static Health camelHealth(ConfigurableApplicationContext app) {
        return (Health) app.getBean(HealthEndpoint.class).healthForPath("camelHealth");
    }
}
