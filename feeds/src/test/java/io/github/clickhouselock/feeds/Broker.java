package io.github.clickhouselock.feeds;

import static org.awaitility.Awaitility.await;

import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** A Kafka broker in a process of its own. */
final class Broker {
    static final String TOPIC = "events";
    static final String GROUP = "clickhouse";

    final String address;
    private final Admin admin;
    private final KafkaProducer<String, String> producer;
    private int partitions;

    Broker(Site site) throws Exception {
        int port = Site.freePort();
        address = "127.0.0.1:" + port;
        String controller = "127.0.0.1:" + Site.freePort();
        String config = Files.writeString(
                        site.home.resolve("broker.properties"),
                        String.join(
                                "\n",
                                "process.roles=broker,controller",
                                "node.id=1",
                                "controller.quorum.voters=1@" + controller,
                                "listeners=PLAINTEXT://" + address + ",CONTROLLER://" + controller,
                                "controller.listener.names=CONTROLLER",
                                "log.dirs=" + site.home.resolve("kafka"),
                                "auto.create.topics.enable=false",
                                "log.cleaner.enable=false",
                                "offsets.topic.replication.factor=1",
                                "offsets.topic.num.partitions=1",
                                "transaction.state.log.replication.factor=1",
                                "transaction.state.log.min.isr=1",
                                "transaction.state.log.num.partitions=1",
                                "group.initial.rebalance.delay.ms=0",
                                "group.min.session.timeout.ms=1000"))
                .toString();
        site.run(site.java(
                Site.CLASSPATH,
                "kafka.tools.StorageTool",
                "format",
                "-c",
                config,
                "--cluster-id=" + Uuid.randomUuid()));
        site.start(Map.of(), site.java(Site.CLASSPATH, "kafka.Kafka", config));
        await().until(() -> Site.answers(port));
        admin = site.closing(Admin.create(Map.<String, Object>of("bootstrap.servers", address)));
        producer = site.closing(new KafkaProducer<>(
                Map.<String, Object>of(
                        "bootstrap.servers",
                        address,
                        "transactional.id",
                        "test",
                        "linger.ms",
                        20,
                        "batch.size",
                        200_000),
                new StringSerializer(),
                new StringSerializer()));
        producer.initTransactions();
    }

    /** An earlier one is deleted, with its group's offsets. */
    void makeTopic(int count) throws Exception {
        if (partitions > 0) {
            admin.deleteTopics(List.of(TOPIC)).all().get();
        }
        partitions = count;
        await().ignoreExceptions()
                .until(() -> admin.createTopics(List.of(new NewTopic(TOPIC, count, (short) 1)))
                                .all()
                                .get()
                        == null);
    }

    /** In one transaction, whose end leaves a gap in the offsets. A null is a tombstone. */
    @SuppressWarnings("FutureReturnValueIgnored") // The commit fails if a send has.
    void send(Stream<String> values) {
        producer.beginTransaction();
        AtomicInteger sent = new AtomicInteger();
        values.forEach(
                value -> producer.send(new ProducerRecord<>(TOPIC, sent.getAndIncrement() % partitions, "key", value)));
        producer.commitTransaction();
    }

    void send(int from, int to) {
        send(Stream.concat(IntStream.range(from, to).mapToObj(Events::json), Stream.of((String) null)));
    }

    /** Another member joins the group, takes some partitions, and leaves. */
    void rebalance() {
        try (var member = new KafkaConsumer<>(
                Map.<String, Object>of("bootstrap.servers", address, "group.id", GROUP, "enable.auto.commit", false),
                new StringDeserializer(),
                new StringDeserializer())) {
            member.subscribe(List.of(TOPIC));
            await().pollInSameThread().until(() -> {
                member.poll(Duration.ofMillis(100));
                return !member.assignment().isEmpty();
            });
        }
    }

    long members() throws Exception {
        return admin.describeConsumerGroups(List.of(GROUP)).all().get().get(GROUP).members().stream()
                .filter(member -> !member.assignment().topicPartitions().isEmpty())
                .count();
    }

    /** Over all partitions. */
    long committed() throws Exception {
        return admin.listConsumerGroupOffsets(GROUP).partitionsToOffsetAndMetadata().get().values().stream()
                .mapToLong(OffsetAndMetadata::offset)
                .sum();
    }

    /** While the group has no member. */
    void moveOffset(int partition, long offset) throws Exception {
        admin.alterConsumerGroupOffsets(
                        GROUP,
                        Map.of(
                                new org.apache.kafka.common.TopicPartition(TOPIC, partition),
                                new OffsetAndMetadata(offset)))
                .all()
                .get();
    }

    /** A node's properties, with which the group soon notices its death. */
    String[] properties() {
        return new String[] {
            "kafka.brokers=" + address,
            "camel.component.kafka.sessionTimeoutMs=4000",
            "camel.component.kafka.heartbeatIntervalMs=500"
        };
    }
}
