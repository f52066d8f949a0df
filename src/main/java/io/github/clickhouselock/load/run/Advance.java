package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Position;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.Target;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The records of one partition that are past its position. To an attempt it is a body, whose content is the next position. */
public final class Advance implements Body {
    private final List<TopicRecord> records;
    private final Position next;
    private final long earlierRows;
    private @Nullable Tally tally;

    private Advance(List<TopicRecord> records, @Nullable Position before, long earlierRows) {
        this.records = records;
        this.earlierRows = earlierRows;
        next = Position.after(before, records);
    }

    /**
     * For each partition that has such records. Those of each are in the order of their offsets.
     *
     * @throws InDoubt if a record is at or below its position, and yet may not be in the table
     */
    public static List<Advance> of(
            Lookout lookout, Survey survey, Collection<? extends Collection<TopicRecord>> partitions) {
        Target target = lookout.target;
        Binding binding = survey.ofName();
        Skips skips = binding == null
                ? null
                : new Skips(
                        binding,
                        lookout.store.visible(target.name()),
                        target.table().keepsRows());
        List<Advance> advances = new ArrayList<>();
        for (Collection<TopicRecord> records : partitions) {
            LedgerEntry last = survey.last(records.iterator().next().partition().id());
            Position position = last.loaded() ? Position.parse(last.digest()) : null;
            boolean isGone =
                    position != null && last.rows() > 0 && requireNonNull(skips).isGone(last);
            List<TopicRecord> past = new ArrayList<>();
            for (TopicRecord record : records) {
                if (position == null || record.offset() > position.last()) {
                    past.add(record);
                } else {
                    requireLoaded(target.name(), record, position, isGone);
                }
            }
            if (!past.isEmpty()) {
                advances.add(
                        position == null || isGone
                                ? new Advance(past, null, 0)
                                : new Advance(past, position, last.rows()));
            }
        }
        return advances;
    }

    private static void requireLoaded(TableName target, TopicRecord record, Position position, boolean isGone) {
        String objection = position.objectionTo(record).orElse(null);
        if (objection == null && !isGone) {
            return;
        }
        TopicPartition partition = record.partition();
        String table = Text.forShell(TargetNames.qualified(target));
        throw new InDoubt("Table " + target + " has " + partition + " up to offset " + position.last() + ", but "
                + (objection == null
                        ? "has been emptied or made anew since"
                        : "offset " + record.offset() + " " + objection + ", as when a topic is made again")
                + ". So the batch was neither skipped nor loaded. To load every record from here on, run: clickhouse-lock loads forget "
                + table + " --topic " + Text.forShell(partition.topic())
                + ". To leave them out, move the consumer group's offset to "
                + (position.last() + 1));
    }

    public List<TopicRecord> records() {
        return records;
    }

    public void tallied(long rows, long badRows) {
        tally = new Tally(rows, Set.of(), badRows);
    }

    /** Of these records alone. */
    public Tally ownTally() {
        return requireNonNull(tally);
    }

    /** The ledger counts a position's rows from its first offset. */
    @Override
    public Optional<Tally> tally() {
        return Optional.ofNullable(tally).map(own -> new Tally(earlierRows + own.rows(), Set.of(), own.badRows()));
    }

    @Override
    public List<String> ids() {
        return List.of(records.get(0).partition().id());
    }

    @Override
    public boolean canBeReadAgain() {
        return true;
    }

    @Override
    public boolean isQuery() {
        return false;
    }

    @Override
    public void read() {
        // It is in memory.
    }

    @Override
    public String digest() {
        return next.text();
    }

    @Override
    public long bytes() {
        return records.stream().mapToLong(record -> record.value().length).sum();
    }

    @Override
    public void requireUnchanged(boolean mayBeGone) {
        // A record never changes.
    }
}
