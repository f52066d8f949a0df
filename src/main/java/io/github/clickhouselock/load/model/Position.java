package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The offsets of one partition that a table has been given, and what tells them from those of a topic that was made again. It
 * stands in the ledger in place of a digest.
 *
 * @param newest the latest timestamp of any of those records
 */
public record Position(long first, String firstPrint, long last, String lastPrint, long newest) {
    private static final String FORMAT = "position/1";

    /** For these records, in the order of their offsets, which follow {@code before}. */
    public static Position after(@Nullable Position before, List<TopicRecord> records) {
        TopicRecord last = records.get(records.size() - 1);
        long newest = records.stream().mapToLong(TopicRecord::timestamp).max().orElseThrow();
        return before == null
                ? new Position(
                        records.get(0).offset(),
                        records.get(0).fingerprint(),
                        last.offset(),
                        last.fingerprint(),
                        newest)
                : new Position(
                        before.first,
                        before.firstPrint,
                        last.offset(),
                        last.fingerprint(),
                        Math.max(newest, before.newest));
    }

    public static Position parse(String text) {
        String[] words = text.split(" ", -1);
        if (!words[0].equals(FORMAT)) {
            throw StoreException.refused(
                    "The ledger has a Kafka position of a later release, which this one cannot read. Upgrade this node");
        }
        return new Position(
                Long.parseLong(words[1]), words[2], Long.parseLong(words[3]), words[4], Long.parseLong(words[5]));
    }

    public String text() {
        return FORMAT + " " + first + " " + firstPrint + " " + last + " " + lastPrint + " " + newest;
    }

    /** Why a record at or below this position cannot be one that was loaded; empty if it can. */
    public Optional<String> objectionTo(TopicRecord record) {
        if (record.offset() < first) {
            return Optional.of("is before the first that was loaded, which is " + first);
        }
        if (record.timestamp() > newest) {
            return Optional.of("is newer than every record that was loaded");
        }
        boolean differs = (record.offset() == first && !record.fingerprint().equals(firstPrint))
                || (record.offset() == last && !record.fingerprint().equals(lastPrint));
        return differs ? Optional.of("had another record when it was loaded") : Optional.empty();
    }
}
