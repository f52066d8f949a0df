package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Keeps the ledger with its table through a {@code RENAME}, an {@code EXCHANGE}, or a {@code DROP} and a new {@code CREATE}. */
record Bindings(Home home, TableLock lock) {
    /** The other name under which the table was last loaded. */
    static Optional<TableName> formerName(Home.Survey survey) {
        return Optional.ofNullable(survey.ofTable())
                .map(binding -> Targets.parse(binding.name(), ""))
                .filter(name -> !name.equals(survey.question().target()));
    }

    /** Finishes earlier loads, and returns a survey in which the name is bound to the table. */
    Home.Survey finishAndBind(Home.Question question, Described table) throws InterruptedException {
        Recovery recovery = new Recovery(home, lock);
        Home.Survey survey = recovery.finishAll(question);
        if (survey.isBound()) {
            return survey;
        }
        if (Described.byName(home, table.name())
                .filter(now -> now.identity().equals(table.identity()))
                .isEmpty()) {
            throw StoreException.unavailable(
                    "Table " + table.name() + " has just been replaced, so nothing was done. Try again");
        }
        bind(survey, table);
        return recovery.finishAll(question);
    }

    // Each statement can be repeated, and the last one completes it.
    private void bind(Home.Survey survey, Described table) {
        Ledger ledger = home.ledger();
        Publisher publisher = new Publisher(home, lock);
        String name = Targets.qualified(table.name());
        Contents contents = Contents.readVisible(home, table.name());
        Binding ofName = survey.ofName();
        Binding ofTable = survey.ofTable();
        long now = Stream.of(ofName, ofTable)
                .filter(Objects::nonNull)
                .mapToLong(binding -> binding.version() + 1)
                .reduce(survey.now(), Math::max);
        if (ofName == null && ofTable == null) {
            // Nothing says that earlier loads went elsewhere, unless the table is empty.
            long since = table.keepsRows() && contents.partitions().isEmpty() ? now : 0;
            publisher.write(ledger.bound(new Binding(name, table.identity(), now, since, contents.highestBlock())));
            return;
        }
        requireNothingCommitted(survey);
        if (ofName != null && !ofName.identity().isEmpty()) {
            publisher.write(ledger.handedToTable(ofName));
            publisher.write(ledger.bound(new Binding(name, "", now, now, 0)));
        }
        if (ofTable != null) {
            TableName former = formerName(survey).orElse(null);
            if (former != null) {
                Home.Survey there = home.survey(Home.Question.about(former, List.of()));
                requireNothingCommitted(there);
                Binding left = there.ofName();
                if (left != null && left.identity().equals(table.identity())) {
                    publisher.write(ledger.handedToTable(left));
                }
            }
            publisher.write(ledger.handedToName(table.identity(), name, ofTable.since(contents, now), now));
        }
        publisher.write(ledger.bound(new Binding(name, table.identity(), now + 1, now, contents.highestBlock())));
    }

    /** Such a load is not in the ledger yet, and so would not follow. */
    private static void requireNothingCommitted(Home.Survey survey) {
        for (Workspace unfinished : survey.where(Workspace::isCommitted)) {
            throw unfinished.isInDoubt()
                    ? new LoadInDoubtException(unfinished.doubt())
                    : StoreException.unavailable("The " + unfinished.load().describe()
                            + " is unfinished, and its table has been renamed since. Run: clickhouse-lock cleanup");
        }
    }

    /** On an operator's word that the table has what the ledger says, or is meant to be without it. */
    void confirm(Home.Survey survey, String id, Skips skips) {
        Binding binding = requireNonNull(survey.ofName());
        Publisher publisher = new Publisher(home, lock);
        publisher.write(home.ledger().landed(binding.identity(), id, survey.last(id), new Ledger.Landing(0, Set.of())));
        if (skips.isGone(survey.last(id))) {
            publisher.write(home.ledger()
                    .bound(new Binding(
                            binding.name(),
                            binding.identity(),
                            Math.max(survey.now(), binding.version() + 1),
                            0,
                            skips.table().highestBlock())));
        }
    }
}
