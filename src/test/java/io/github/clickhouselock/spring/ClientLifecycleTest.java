package io.github.clickhouselock.spring;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.RouteBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

class ClientLifecycleTest extends BootTest {
    private static final LockRequest SALES = LockRequest.of("sales").withTimeout(Duration.ZERO);

    /** Spring waits for a task either while it stops its beans, or later, while it destroys them. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTaskThatSpringWaitsForKeepsItsLeaseAndReleasesIt(boolean waitsInDestroy) throws Exception {
        var springWaits = new CompletableFuture<Void>();
        var executor = new ThreadPoolTaskExecutor() {
            @Override
            public void stop(Runnable callback) {
                super.stop(callback);
                if (!waitsInDestroy) {
                    springWaits.complete(null);
                }
            }

            @Override
            public void destroy() {
                springWaits.complete(null);
                super.destroy();
            }
        };
        executor.setWaitForTasksToCompleteOnShutdown(waitsInDestroy);
        executor.setAwaitTerminationSeconds(waitsInDestroy ? 20 : 0);
        try (var app = boot(
                        beans -> beans.registerBean("jobs", ThreadPoolTaskExecutor.class, () -> executor), serverUrl);
                LockClient rival = LockClient.builder()
                        .serverUrl(server.serverUrl(database))
                        .build()) {
            LockClient locks = app.getBean(LockClient.class);
            var holding = new CompletableFuture<Void>();
            Future<?> task = executor.submit(() -> {
                try (Lease lease = locks.acquire(SALES)) {
                    holding.complete(null);
                    get(springWaits);
                    lease.renew();
                    locks.acquire(LockRequest.of("stock")).close();
                    return lease.id();
                }
            });
            get(holding);

            app.close();

            get(task);
            try (Lease next = rival.acquire(SALES)) {
                assertThat(next.abandoned()).isFalse();
            }
            assertThatThrownBy(() -> locks.acquire(SALES)).isInstanceOf(RuntimeException.class);
        }
    }

    @Test
    void theClientClosesBeforeItsDataSource() throws Exception {
        var client = new AtomicReference<LockClient>();
        var afterwards = new CompletableFuture<Future<Lease>>();
        String url = "jdbc:clickhouse:" + server.url() + "/" + database;
        try (var app = boot(
                beans -> beans.registerBean(
                        "locks",
                        ClosingDataSource.class,
                        () -> new ClosingDataSource(
                                url, () -> afterwards.complete(client.get().acquireAsync(SALES)))),
                OPTION + "data-source=locks")) {
            client.set(app.getBean(LockClient.class));
            client.get().acquire(SALES).close();
        }
        assertThatThrownBy(() -> get(get(afterwards))).isInstanceOf(CancellationException.class);
    }

    @Test
    void theClientItsLeasesAndTheElectionOutliveAStopAndAStart() throws Exception {
        var leads = new Semaphore(0);
        RouteBuilder routes = new RouteBuilder() {
            @Override
            public void configure() {
                from("master:jobs:timer:tick?delay=0&repeatCount=1").process(exchange -> leads.release());
            }
        };
        try (var app = boot(
                beans -> beans.registerBean(RouteBuilder.class, () -> routes),
                serverUrl,
                "camel.cluster.clickhouse-lock.enabled=true",
                "camel.cluster.clickhouse-lock.lease=1m")) {
            LockClient locks = app.getBean(LockClient.class);
            CamelContext camel = app.getBean(CamelContext.class);
            assertThat(leads.tryAcquire(20, TimeUnit.SECONDS)).isTrue();
            try (Lease lease = locks.acquire(SALES)) {
                app.stop();
                assertThat(camel.isStopped()).isTrue();
                lease.renew();
                await().until(() -> locks.status("leader:jobs").holders().isEmpty());

                app.start();
                lease.renew();
            }
            assertThat(app.getBean(ClickHouseLockComponent.class).isStarted()).isTrue();
            assertThat(camel.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                            .client())
                    .isSameAs(locks);
            assertThat(leads.tryAcquire(20, TimeUnit.SECONDS)).isTrue();
        }
    }

    private final class ClosingDataSource extends DataSourceImpl implements AutoCloseable {
        private final String url;
        private final Runnable onClose;

        ClosingDataSource(String url, Runnable onClose) {
            this.url = url;
            this.onClose = onClose;
        }

        @Override
        public Connection getConnection() throws SQLException {
            return DriverManager.getConnection(url, server.username(), server.password());
        }

        @Override
        public void close() {
            onClose.run();
        }
    }
}
