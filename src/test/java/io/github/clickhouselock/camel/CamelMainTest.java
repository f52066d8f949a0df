package io.github.clickhouselock.camel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.cluster.ClickHouseLockClusterService;
import io.github.clickhouselock.support.Fixture;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.camel.CamelContext;
import org.apache.camel.component.mock.MockEndpoint;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.main.Main;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CamelMainTest {
    private static final String PREFIX = "camel.component.clickhouse-lock.";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private Main configured() {
        Main main = new Main();
        db.closing(main::stop);
        main.addProperty(PREFIX + "server-url", db.server.serverUrl(db.database));
        main.addProperty(PREFIX + "table", db.table);
        main.addProperty(PREFIX + "lease", "1m");
        main.addProperty("lock.name", "sales");
        return main;
    }

    @ParameterizedTest
    @ValueSource(strings = {"java", "yaml", "xml"})
    void policyProducerAndConsumerWorkWithPlaceholders(String dsl) throws Exception {
        db.abandon("sales:old", "crashed");
        Main main = configured();
        if (dsl.equals("java")) {
            main.configure().addLambdaRouteBuilder(r -> {
                r.from("direct:in")
                        .policy(new ClickHouseLockPolicy("clickhouse-lock:{{lock.name}}?key=${body}"))
                        .to("clickhouse-lock:{{lock.name}}?operation=list&key=${body}");
                r.from("clickhouse-lock:{{lock.name}}?delay=50").to("mock:stale");
            });
        } else {
            main.configure().withRoutesIncludePattern("classpath:main-routes/routes." + dsl);
        }
        main.start();
        List<?> held = main.getCamelTemplate().requestBody("direct:in", "jan", List.class);
        assertThat((LockInfo) held.get(0)).satisfies(info -> {
            assertThat(info.name()).isEqualTo("sales:jan");
            assertThat(Duration.between(info.since(), info.expiresAt())).hasMinutes(1);
        });
        MockEndpoint stale = main.getCamelContext().getEndpoint("mock:stale", MockEndpoint.class);
        stale.expectedHeaderReceived(ClickHouseLockHeaders.OWNER, "crashed");
        stale.assertIsSatisfied();
    }

    @Test
    void propertiesSwitchOnLeaderElection() throws Exception {
        Main main = configured();
        main.addProperty("camel.beans.election", "#class:" + ClickHouseLockClusterService.class.getName());
        main.addProperty("camel.beans.election.lease", "5s");
        main.configure()
                .addLambdaRouteBuilder(r -> r.from("master:etl:timer:t?delay=0").to("mock:leading"));
        main.start();
        MockEndpoint leading = main.getCamelContext().getEndpoint("mock:leading", MockEndpoint.class);
        leading.expectedMinimumMessageCount(1);
        leading.assertIsSatisfied();
        assertThat(db.client("observer").status("leader:etl").isLocked()).isTrue();
    }

    @Test
    void aMisspeltOrMissingPropertyIsNamed() {
        Main misspelt = configured();
        misspelt.addProperty(PREFIX + "leese", "1m");
        assertThatThrownBy(misspelt::start).hasStackTraceContaining("leese");
        Main empty = new Main();
        db.closing(empty::stop);
        empty.configure().addLambdaRouteBuilder(r -> r.from("direct:in").to("clickhouse-lock:sales"));
        assertThatThrownBy(empty::start).hasStackTraceContaining(PREFIX + "serverUrl");
    }

    @Test
    void loadsWithNoneOfTheOptionalLibraries() throws Exception {
        String bare = Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(
                        entry -> !new File(entry)
                                .getName()
                                .matches(
                                        "(spring|micrometer|jna|testcontainers|curator|camel-(spring|health|console|management-\\d|cluster|master|main)).*"))
                .collect(Collectors.joining(File.pathSeparator));
        Process application = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        bare,
                        BareApplication.class.getName(),
                        db.server.serverUrl(db.database),
                        db.table)
                .redirectErrorStream(true)
                .start();
        db.closing(application::destroy);
        assertThat(new String(application.getInputStream().readAllBytes(), UTF_8))
                .contains("micrometer: null", "acquired: true");
    }

    static final class BareApplication {
        public static void main(String[] args) throws Exception {
            System.out.println(
                    "micrometer: " + ClassLoader.getSystemResource("io/micrometer/core/instrument/Meter.class"));
            try (CamelContext context = new DefaultCamelContext()) {
                ClickHouseLockComponent component =
                        context.getComponent("clickhouse-lock", ClickHouseLockComponent.class);
                component.setServerUrl(args[0]);
                component.setTable(args[1]);
                context.start();
                System.out.println("acquired: "
                        + context.createProducerTemplate()
                                .send("clickhouse-lock:sales", exchange -> {})
                                .getMessage()
                                .getHeader(ClickHouseLockHeaders.ACQUIRED));
            }
        }

        private BareApplication() {}
    }
}
