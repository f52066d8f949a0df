package io.github.clickhouselock.load.model;

import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** One record of a Kafka topic. */
@SuppressWarnings("ArrayRecordComponent") // A value is never copied, and records are never compared.
public record TopicRecord(
        TopicPartition partition,
        long offset,
        long timestamp,
        byte[] value,
        @Nullable String flaw) {
    /** Tells it from the record that another topic of this name has at its offset. */
    String fingerprint() {
        CRC32C sum = new CRC32C();
        sum.update(value);
        return timestamp + "-" + Long.toHexString(sum.getValue());
    }

    /** It cannot be read as rows at all, for this reason. */
    public TopicRecord flawed(String reason) {
        return new TopicRecord(partition, offset, timestamp, value, reason);
    }
}
