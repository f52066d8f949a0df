package io.github.clickhouselock.feeds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.load.Loader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.camel.Route;
import org.apache.camel.Suspendable;
import org.apache.camel.component.kafka.KafkaConfiguration;
import org.apache.camel.component.kafka.KafkaConsumer;
import org.apache.camel.health.HealthCheckRegistry;
import org.apache.camel.main.Main;
import org.apache.camel.spi.CamelEvent;
import org.apache.camel.support.EventNotifierSupport;
import org.apache.camel.support.service.ServiceHelper;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The manual's route on one node, which runs in this process. */
class KafkaConsumerTest {
    private static Site site;
    private static Broker broker;
    private static Events events;

    private Main node;

    @BeforeAll
    static void startTheServers() throws Exception {
        site = new Site();
        events = new Events(site, false);
        broker = new Broker(site);
    }

    @AfterAll
    static void stopTheServers() throws Exception {
        site.close();
    }

    private void start(UnaryOperator<String> change) throws Exception {
        stop();
        List<String> properties = new ArrayList<>(List.of(broker.properties()));
        properties.add("camel.component.clickhouse-lock.serverUrl=" + events.url);
        node = Node.of(
                site.compile(change.apply(Site.ofTheManual("Kafka").replace("IntervalMs=2000", "IntervalMs=200"))),
                properties);
        node.start();
    }

    @AfterEach
    void stop() {
        if (node != null) {
            node.stop();
        }
    }

    private void awaitDown(String reason) {
        await().until(() -> HealthCheckRegistry.get(node.getCamelContext())
                .getCheck("clickhouse-lock")
                .orElseThrow()
                .call()
                .getMessage()
                .orElse("")
                .contains(reason));
    }

    @Test
    void aConsumerThatCouldGoPastAFailureDoesNotStart() {
        // Newer releases of Camel turn it off by themselves for batches.
        KafkaConfiguration defaults = new KafkaConfiguration();
        defaults.setBatching(true);
        String autoCommit = defaults.isAutoCommitEnable() ? "set autoCommitEnable=false, " : "";

        assertThatThrownBy(() -> start(route -> route.replace("&autoCommitEnable=false", "")
                        .replace("&breakOnFirstError=true", "")
                        .replace("&pollOnError=RECONNECT", "")))
                .hasStackTraceContaining(
                        "To load its batches, " + autoCommit + "set breakOnFirstError=true, set pollOnError=RECONNECT");
    }

    @Test
    void nothingPassesABadRecordOrIsSkippedInATopicThatWasMadeAgain() throws Exception {
        broker.makeTopic(1);
        broker.send(Stream.of(Events.json(0), Events.json(1), "not JSON", Events.json(2)));

        start(route -> "onException(Exception.class).handled(true);" + route);
        awaitDown("offset 2 of partition 0");
        broker.send(3, 5);
        awaitDown("An error handler has hidden");
        assertThat(broker.committed()).isZero();
        events.assertExact(2);

        start(route -> route);
        awaitDown("--to-offset 3");
        stop();
        events.assertExact(2);
        broker.moveOffset(0, 3);
        start(route -> route);
        events.assertExact(5);

        stop();
        broker.makeTopic(1);
        broker.send(5, 7);
        start(route -> route);
        awaitDown("made again");
        try (LockClient client = LockClient.builder().serverUrl(events.url).build();
                Loader loader = new Loader(client)) {
            loader.forgetAll("events", "#kafka/events/");
        }
        events.assertExact(7);
    }

    @Test
    void aConsumerThatIsSuspendedAtItsFirstFailureReadsThatBatchAgain() throws Exception {
        broker.makeTopic(1);
        broker.send(0, 3);
        AtomicReference<Suspendable> suspended = new AtomicReference<>();
        start(route -> route.replace("clickhouse-lock:events", "clickhouse-lock:late")
                .replace(".to(", ".autoStartup(false).routeId(\"in\").to("));
        Route route = node.getCamelContext().getRoute("in");
        node.getCamelContext().getManagementStrategy().addEventNotifier(new EventNotifierSupport() {
            @Override
            public void notify(CamelEvent event) {
                if (event instanceof CamelEvent.ExchangeSendingEvent
                        && suspended.compareAndSet(null, (Suspendable) route.getConsumer())) {
                    ServiceHelper.suspendService(suspended.get());
                }
            }
        });
        node.getCamelContext().getRouteController().startRoute("in");
        await().until(() -> suspended.get() instanceof KafkaConsumer consumer && consumer.isKafkaPaused());

        events.sql("CREATE TABLE {d}.late AS {d}.events");
        broker.send(3, 5);
        ServiceHelper.resumeService(suspended.get());

        await().until(() -> events.sql("SELECT max(n) FROM {d}.late").equals("4"));
        assertThat(events.sql("SELECT count() FROM {d}.late")).isEqualTo("5");
    }
}
