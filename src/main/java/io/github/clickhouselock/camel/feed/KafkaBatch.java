package io.github.clickhouselock.camel.feed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.InvalidPayloadException;
import org.apache.camel.Message;
import org.jspecify.annotations.Nullable;

/** The body that {@code kafka} hands over with {@code batching=true}: one exchange for each record. */
public final class KafkaBatch {
    /** As Camel 4.18 names them, and as 4.22 does. */
    private static final List<Headers> HEADERS = List.of(
            new Headers("kafka.TOPIC", "kafka.PARTITION", "kafka.OFFSET", "kafka.TIMESTAMP"),
            new Headers("CamelKafkaTopic", "CamelKafkaPartition", "CamelKafkaOffset", "CamelKafkaTimestamp"));

    private static final String COMMIT = "CamelKafkaManualCommit";
    private static final byte[] TOMBSTONE = {};

    private final List<Exchange> exchanges;

    private record Headers(String topic, String partition, String offset, String timestamp) {}

    private KafkaBatch(List<Exchange> exchanges) {
        this.exchanges = exchanges;
    }

    public static Optional<KafkaBatch> of(@Nullable Object body) {
        return body instanceof List<?> list && !list.isEmpty() && list.stream().allMatch(Exchange.class::isInstance)
                ? Optional.of(
                        new KafkaBatch(list.stream().map(Exchange.class::cast).toList()))
                : Optional.empty();
    }

    /** Whether a route has taken every record out of its consumer's batch. */
    public static boolean isEmptied(Exchange exchange) {
        return exchange.getMessage().getBody() instanceof List<?> list
                && list.isEmpty()
                && exchange.getFromEndpoint() != null
                && KafkaOptions.isKafka(exchange.getFromEndpoint());
    }

    /** Kafka's own consumer, which has polled it. */
    Object client() {
        Object commit = exchanges.get(0).getMessage().getHeader(COMMIT);
        if (commit == null) {
            throw new IllegalArgumentException("A record of this Kafka batch lacks the header " + COMMIT
                    + ". Keep the headers that the consumer has set");
        }
        try {
            Object polled =
                    commit.getClass().getMethod("getCamelExchangePayload").invoke(commit);
            return polled.getClass().getField("consumer").get(polled);
        } catch (ReflectiveOperationException e) {
            throw new IllegalArgumentException(
                    "A Kafka batch needs Camel's own kafkaManualCommitFactory; remove yours", e);
        }
    }

    /** Empty if a route has made the batch itself, as a test does. */
    Optional<Endpoint> consumer() {
        return Optional.ofNullable(exchanges.get(0).getFromEndpoint()).filter(KafkaOptions::isKafka);
    }

    public List<TopicRecord> records() throws InvalidPayloadException {
        List<TopicRecord> records = new ArrayList<>(exchanges.size());
        for (Exchange exchange : exchanges) {
            Message message = exchange.getMessage();
            Headers names = headersOf(message);
            Object body = message.getBody();
            records.add(new TopicRecord(
                    partitionOf(message),
                    (Long) message.getHeader(names.offset()),
                    requireNonNullElse(message.getHeader(names.timestamp(), Long.class), -1L),
                    body == null
                            ? TOMBSTONE
                            : body instanceof String text
                                    ? text.getBytes(UTF_8)
                                    : message.getMandatoryBody(byte[].class),
                    body instanceof String text && text.indexOf('\ufffd') >= 0
                            ? "it has U+FFFD, which the consumer puts in place of bytes that are not UTF-8. Set its valueDeserializer to ByteArrayDeserializer"
                            : null));
        }
        return records;
    }

    // A record's own headers are bytes, so none of them passes for the offset.
    private static Headers headersOf(Message message) {
        for (Headers names : HEADERS) {
            if (message.getHeader(names.offset()) instanceof Long
                    && message.getHeader(names.partition()) instanceof Integer
                    && message.getHeader(names.topic()) instanceof String) {
                return names;
            }
        }
        throw new IllegalArgumentException(
                "A list of exchanges is loaded as a Kafka batch, and one of these lacks its topic, partition or offset. Keep the headers that the consumer has set");
    }

    private static TopicPartition partitionOf(Message message) {
        Headers names = headersOf(message);
        return new TopicPartition(
                (String) message.getHeader(names.topic()), (Integer) message.getHeader(names.partition()));
    }

    /** Commits the last offset of each partition. Camel's own header of the batch would commit that of one. */
    void commit() throws ReflectiveOperationException {
        Map<TopicPartition, Object> commits = new HashMap<>();
        for (Exchange exchange : exchanges) {
            Object commit = exchange.getMessage().getHeader(COMMIT);
            if (commit != null) {
                commits.put(partitionOf(exchange.getMessage()), commit);
            }
        }
        for (Object commit : commits.values()) {
            commit.getClass().getMethod("commit").invoke(commit);
        }
    }
}
