package io.github.clickhouselock.load.client;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.load.run.Advance;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.RecordUploader;
import io.github.clickhouselock.store.StoreException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Loads the records of one Kafka batch that are past their positions. */
final class BatchLoad {
    /** Each time, another consumer has loaded records of the same partition. */
    private static final int MOST_OVERTAKINGS = 10;

    private final Attempts attempts;
    private final LoadOptions options;

    /** After a rebalance, a batch can have a record twice. */
    private final Map<TopicPartition, NavigableMap<Long, TopicRecord>> partitions = new LinkedHashMap<>();

    private final Map<TopicPartition, TopicRecord> stops = new LinkedHashMap<>();

    BatchLoad(Attempts attempts, LoadOptions options, List<TopicRecord> records) {
        this.attempts = attempts;
        this.options = options;
        records.forEach(record -> partitions
                .computeIfAbsent(record.partition(), first -> new TreeMap<>())
                .put(record.offset(), record));
    }

    /**
     * Empty if every record was left out.
     *
     * @throws InDoubt if a partition stops at a bad record. Those before it are loaded, so that an operator can skip it alone
     */
    Optional<Tally> run(@Nullable Lease held) throws InterruptedException {
        Optional<Tally> loaded = loadWhatIsGood(held);
        for (TopicRecord bad : stops.values()) {
            throw stopped(bad);
        }
        return loaded;
    }

    private Optional<Tally> loadWhatIsGood(@Nullable Lease held) throws InterruptedException {
        for (int overtaken = 0; !partitions.isEmpty(); ) {
            try {
                return attempts.run(
                        options,
                        partitions.keySet().stream().map(TopicPartition::id).toList(),
                        held,
                        this::attempt);
            } catch (LoadAttempt.Overtaken again) {
                if (++overtaken > MOST_OVERTAKINGS) {
                    throw StoreException.unavailable("Another consumer keeps loading the same partitions into "
                            + attempts.target(options) + ". Give all nodes one groupId");
                }
            } catch (RecordUploader.BadRecord bad) {
                setAside(bad.record(), bad.isOneTooMany());
            } catch (BadData ofNoOneRecord) {
                throw new InDoubt("A batch for " + attempts.target(options)
                        + " cannot be loaded, so its partitions stop: " + ofNoOneRecord.reason() + ". It has "
                        + ranges() + ". Mend that, or skip records by moving the consumer group's offsets");
            }
        }
        return Optional.empty();
    }

    private Optional<Tally> attempt(Attempts.Begun begun) throws InterruptedException {
        Survey survey = begun.lookout.tidy(begun.first);
        List<Advance> advances = Advance.of(
                begun.lookout,
                survey,
                partitions.values().stream().map(Map::values).toList());
        if (advances.isEmpty()) {
            return Optional.empty();
        }
        begun.load(advances, (destination, load) -> new RecordUploader(destination, load, advances))
                .runAsSeen(survey);
        return Optional.of(new Tally(
                advances.stream()
                        .mapToLong(advance -> advance.ownTally().rows())
                        .sum(),
                Set.of(),
                advances.stream()
                        .mapToLong(advance -> advance.ownTally().badRows())
                        .sum()));
    }

    private void setAside(TopicRecord bad, boolean isOneTooMany) {
        NavigableMap<Long, TopicRecord> records = requireNonNull(partitions.get(bad.partition()));
        if (!isOneTooMany) {
            records.put(bad.offset(), bad);
            return;
        }
        stops.put(bad.partition(), bad);
        records.tailMap(bad.offset()).clear();
        partitions.values().removeIf(Map::isEmpty);
    }

    private String ranges() {
        return partitions.entrySet().stream()
                .map(each -> "offsets " + each.getValue().firstKey() + " to "
                        + each.getValue().lastKey() + " of " + each.getKey())
                .collect(Collectors.joining(", "));
    }

    // No rejection, because a handler sets those aside and goes on.
    private InDoubt stopped(TopicRecord bad) {
        TopicPartition partition = bad.partition();
        return new InDoubt("The load into " + attempts.target(options) + " stops at offset " + bad.offset() + " of "
                + partition + ": "
                + bad.flaw() + ". The batch has more bad records than the " + options.maxBadRows()
                + " that maxBadRows allows. Either raise maxBadRows, which keeps them in the table of rejects, or stop the consumers and skip this one:"
                + " kafka-consumer-groups.sh --bootstrap-server HOST --group GROUP --reset-offsets --execute --topic "
                + Text.forShell(partition.topic() + ":" + partition.number()) + " --to-offset " + (bad.offset() + 1));
    }
}
