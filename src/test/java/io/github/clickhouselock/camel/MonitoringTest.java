package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Statements;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.camel.CamelContext;
import org.apache.camel.console.DevConsole;
import org.apache.camel.console.DevConsoleRegistry;
import org.apache.camel.health.HealthCheck;
import org.apache.camel.health.HealthCheckRegistry;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MonitoringTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    private final FaultProxy proxy = db.proxy();
    private final SimpleMeterRegistry meters = new SimpleMeterRegistry();
    private final CamelContext context = db.closing(new DefaultCamelContext());
    private LockClient client;

    @BeforeEach
    void start() {
        ClickHouseLockComponent component = db.component(proxy.url().replace("//", "//app:s3cret@"));
        component.setUsername("app");
        component.setPassword("s3cret");
        component.setOwner("node-1");
        context.getRegistry().bind("meters", meters);
        context.addComponent(ClickHouseLockComponent.SCHEME, component);
        context.start();
        client = component.client();
    }

    private HealthCheck.Result health() {
        return HealthCheckRegistry.get(context)
                .getCheck("clickhouse-lock")
                .orElseThrow()
                .call();
    }

    @Test
    void healthFollowsTheServerTheRenewalsAndTheTable() throws Exception {
        assertThat(health().getState()).isEqualTo(HealthCheck.State.UP);
        proxy.cut();
        assertThat(health().getMessage().orElseThrow()).contains("could not be reached");
        proxy.heal();
        try (Lease lease = client.acquire(db.request("sales").withLease(Duration.ofSeconds(4)))) {
            proxy.chaos(
                    sql -> Statements.writes("held").test(sql) ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);
            await().until(() -> health().getMessage().orElse("").contains("overdue"));
            proxy.heal();
            lease.renew();
            assertThat(health().getState()).isEqualTo(HealthCheck.State.UP);
        }
        db.server.query("ALTER TABLE " + db.qualified() + " DROP COLUMN owner");
        assertThat(health().getState()).isEqualTo(HealthCheck.State.DOWN);
    }

    @Test
    void metersAreTaggedByNameAndNeverByKey() throws Exception {
        db.abandon("sales:dead", "crashed");
        client.acquire(db.request("sales").withKey("jan")).close();
        client.acquire(db.request("sales").withKey("feb"));
        assertThatThrownBy(() -> client.acquire(db.tryOnce("sales:feb"))).isInstanceOf(LockTimeoutException.class);
        client.forceRelease("sales:feb");
        await().until(() -> !client.cleanup("*").isEmpty());
        assertThat(meters.get("clickhouse.lock.wait")
                        .tag("outcome", "acquired")
                        .timer()
                        .count())
                .isEqualTo(2);
        assertThat(meters.get("clickhouse.lock.wait")
                        .tag("outcome", "busy")
                        .timer()
                        .count())
                .isEqualTo(1);
        assertThat(meters.get("clickhouse.lock.hold").timer().count()).isEqualTo(1);
        assertThat(meters.get("clickhouse.lock.reaped").counter().count()).isEqualTo(1);
        await().ignoreExceptions()
                .until(() -> meters.get("clickhouse.lock.lost").counter().count() == 1);
        assertThat(meters.getMeters())
                .allMatch(meter -> "sales".equals(meter.getId().getTag("name")));
    }

    @Test
    void jmxAndTheConsoleListHoldersAndWaitersAndNoPassword() throws Exception {
        Lease lease = client.acquire(db.request("sales"));
        db.client("node-2").acquireAsync(db.request("sales"));
        await().until(() -> !client.status("sales").waiters().isEmpty());

        DevConsole console = DevConsoleRegistry.get(context).resolveById("clickhouse-lock");
        assertThat(console.call(DevConsole.MediaType.TEXT).toString())
                .contains("'sales' HELD by node-1", "WAITING by node-2");
        assertThat(console.call(DevConsole.MediaType.JSON).toString()).contains("node-1", "node-2");

        MBeanServer jmx = ManagementFactory.getPlatformMBeanServer();
        String beans = "org.apache.camel:context=" + context.getManagementName() + ",";
        ObjectName locks = jmx.queryNames(new ObjectName(beans + "type=services,name=ManagedLocks*"), null)
                .iterator()
                .next();
        assertThat((String[]) jmx.invoke(locks, "list", new Object[] {"*"}, new String[] {"java.lang.String"}))
                .hasSize(2);
        for (ObjectName bean : jmx.queryNames(new ObjectName(beans + "*"), null)) {
            String[] names = Arrays.stream(jmx.getMBeanInfo(bean).getAttributes())
                    .map(MBeanAttributeInfo::getName)
                    .toArray(String[]::new);
            assertThat(bean + " " + jmx.getAttributes(bean, names)).doesNotContain("s3cret");
        }
        lease.close();
    }

    @Test
    void healthNamesTheProtocolThatWasDetected() throws Exception {
        Fixture keeper = new Fixture(Protocol.KEEPER);
        db.closing(keeper.client("maker")).check();
        ClickHouseLockComponent detecting = keeper.component(keeper.server.url());
        detecting.setProtocol(null);
        context.addComponent("second", detecting);

        HealthCheck.Result second = HealthCheckRegistry.get(context)
                .getCheck("clickhouse-lock-2")
                .orElseThrow()
                .call();

        assertThat(second.getDetails()).containsEntry("protocol", "keeper");
        assertThat(health().getDetails()).containsEntry("protocol", "queue");
    }

    @Test
    void aStoppedComponentThatNoRouteUsedRefusesItsClientUntilItStartsAgain() {
        ClickHouseLockComponent component =
                context.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class);

        component.stop();
        assertThatThrownBy(component::client).hasMessageContaining("component is stopped");

        component.start();
        assertThat(component.client().list("*")).isEmpty();

        context.stop();
        assertThatThrownBy(component::client).hasMessageContaining("component is stopped");
    }
}
