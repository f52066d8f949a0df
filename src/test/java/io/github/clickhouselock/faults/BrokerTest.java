package io.github.clickhouselock.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.testkit.LocalClickHouse;
import jakarta.jms.Connection;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.jms.JmsComponent;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two nodes take 2,000 ids from a real broker, while ClickHouse and then one of them get {@code kill -9}. */
@Slow
class BrokerTest {
    private static final int IDS = 2000;

    @TempDir
    Path folder;

    @Test
    void everyIdThatTheBrokerLetGoOfHasRun() throws Exception {
        BrokerService broker = new BrokerService();
        broker.setPersistent(false);
        broker.setUseJmx(false);
        broker.setDataDirectoryFile(folder.toFile());
        String url = "tcp://127.0.0.1:"
                + broker.addConnector("tcp://127.0.0.1:0").getConnectUri().getPort();
        broker.start();
        Path journal = Files.createFile(folder.resolve("ran"));
        try (LocalClickHouse server = LocalClickHouse.start()) {
            String[] args = {url, server.serverUrl(server.createDatabase()), journal.toString()};
            try (ChildJvm victim = ChildJvm.start(Node.class, List.of(), args);
                    ChildJvm survivor = ChildJvm.start(Node.class, List.of(), args)) {
                victim.awaitLine("ready");
                survivor.awaitLine("ready");
                send(url);
                var queue = broker.getDestination(new ActiveMQQueue("ids")).getDestinationStatistics();

                await().atMost(Duration.ofMinutes(1))
                        .until(() -> queue.getDequeues().getCount() > IDS / 4);
                server.restart();
                await().atMost(Duration.ofMinutes(1))
                        .until(() -> queue.getDequeues().getCount() > IDS / 2);
                victim.kill();
                await().atMost(Duration.ofMinutes(2))
                        .until(() -> queue.getMessages().getCount() == 0);
            }
        } finally {
            broker.stop();
        }

        List<String> ran = Files.readAllLines(journal);
        System.out.println(ran.size() + " runs for " + IDS + " ids");
        assertThat(IntStream.range(0, IDS).mapToObj(Integer::toString).filter(id -> !ran.contains(id)))
                .as("ids that never ran")
                .isEmpty();
    }

    private static void send(String url) throws Exception {
        try (Connection connection = new ActiveMQConnectionFactory(url).createConnection()) {
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageProducer producer = session.createProducer(new ActiveMQQueue("ids"));
            for (int id = 0; id < IDS; id++) {
                producer.send(session.createTextMessage(Integer.toString(id)));
            }
        }
    }

    /** It ends when its standard input closes. */
    public static final class Node {
        private Node() {}

        public static void main(String[] args) throws Exception {
            ActiveMQConnectionFactory broker = new ActiveMQConnectionFactory(args[0]);
            broker.getPrefetchPolicy().setQueuePrefetch(1);
            broker.getRedeliveryPolicy().setMaximumRedeliveries(-1);
            broker.getRedeliveryPolicy().setInitialRedeliveryDelay(200);
            broker.getRedeliveryPolicy().setRedeliveryDelay(200);
            ClickHouseLockComponent locks = new ClickHouseLockComponent();
            locks.setServerUrl(args[1]);
            CamelContext context = new DefaultCamelContext();
            context.disableJMX();
            context.addComponent(ClickHouseLockComponent.SCHEME, locks);
            context.addComponent("jms", JmsComponent.jmsComponent(broker));
            context.getRegistry().bind("ids", new ClickHouseIdempotentRepository("clickhouse-lock:ids?lease=5s"));
            try (var journal = new FileOutputStream(args[2], true)) {
                RouteBuilder.addRoutes(
                        context,
                        r -> r.from("jms:ids?transacted=true&lazyCreateTransactionManager=false"
                                        + "&cacheLevelName=CACHE_CONSUMER&concurrentConsumers=32")
                                .idempotentConsumer(r.body())
                                .idempotentRepository("ids")
                                .process(e -> journal.write((e.getIn().getBody() + "\n").getBytes(UTF_8))));
                context.start();
                System.out.println("ready");
                System.in.transferTo(OutputStream.nullOutputStream());
            } finally {
                Runtime.getRuntime().halt(0);
            }
        }
    }
}
