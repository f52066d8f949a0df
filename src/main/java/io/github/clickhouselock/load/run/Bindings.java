package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Blocks;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Keeps the ledger with its table through a {@code RENAME}, an {@code EXCHANGE}, or a {@code DROP} and a new {@code CREATE}. */
record Bindings(LoadStore store, TableLock lock) {
    /** The other name under which the table was last loaded. */
    static Optional<TableName> formerName(Survey survey) {
        return Optional.ofNullable(survey.ofTable())
                .map(binding -> TargetNames.parse(binding.name(), ""))
                .filter(name -> !name.equals(survey.question().target()));
    }

    /** Finishes earlier loads, and returns a survey in which the name is bound to the table. */
    Survey finishAndBind(Question question, TableRef table) throws InterruptedException {
        Recovery recovery = new Recovery(store, lock);
        Survey survey = recovery.finishAll(question);
        if (survey.isBound()) {
            return survey;
        }
        if (store.table(table.name(), "")
                .filter(now -> now.identity().equals(table.identity()))
                .isEmpty()) {
            throw StoreException.unavailable(
                    "Table " + table.name() + " has just been replaced, so nothing was done. Try again");
        }
        bind(survey, table);
        return recovery.finishAll(question);
    }

    // Each statement can be repeated, and the last one completes it.
    private void bind(Survey survey, TableRef table) {
        Consumer<LedgerChange> ledger = change -> store.record(lock, table.name(), change);
        String name = TargetNames.qualified(table.name());
        Contents contents = store.visible(table.name()).requireCaughtUp(table.name());
        Binding ofName = survey.ofName();
        Binding ofTable = survey.ofTable();
        long now = Stream.of(ofName, ofTable)
                .filter(Objects::nonNull)
                .mapToLong(binding -> binding.version() + 1)
                .reduce(survey.now(), Math::max);
        if (ofName == null && ofTable == null) {
            // Nothing says that earlier loads went elsewhere, unless the table is empty.
            long since = table.keepsRows() && contents.partitions().isEmpty() ? now : 0;
            ledger.accept(
                    new LedgerChange.Bound(new Binding(name, table.identity(), now, since, contents.witnesses())));
            return;
        }
        requireNothingCommitted(survey);
        if (ofName != null && !ofName.identity().isEmpty()) {
            ledger.accept(new LedgerChange.HandedToTable(ofName));
            ledger.accept(new LedgerChange.Bound(new Binding(name, "", now, now, Blocks.NONE)));
        }
        if (ofTable != null) {
            TableName former = formerName(survey).orElse(null);
            if (former != null) {
                Survey there = store.survey(Question.about(former, List.of()));
                requireNothingCommitted(there);
                Binding left = there.ofName();
                if (left != null && left.identity().equals(table.identity())) {
                    ledger.accept(new LedgerChange.HandedToTable(left));
                }
            }
            ledger.accept(new LedgerChange.HandedToName(table.identity(), ofTable.since(contents, now), now));
        }
        ledger.accept(new LedgerChange.Bound(new Binding(name, table.identity(), now + 1, now, contents.witnesses())));
    }

    /** Such a load is not in the ledger yet, and so would not follow. */
    private static void requireNothingCommitted(Survey survey) {
        for (Workspace unfinished : survey.where(Workspace::isCommitted)) {
            throw unfinished.isInDoubt()
                    ? new InDoubt(unfinished.doubt())
                    : StoreException.unavailable("The " + unfinished.load().describe()
                            + " is unfinished, and its table has been renamed since. Run: clickhouse-lock cleanup");
        }
    }

    /** On an operator's word that the table has what the ledger says, or is meant to be without it. */
    void confirm(Survey survey, String id, Skips skips) {
        Binding binding = requireNonNull(survey.ofName());
        TableName target = survey.question().target();
        store.record(
                lock,
                target,
                new LedgerChange.Landed(binding.identity(), id, survey.last(id), new Landing(Blocks.NONE, Set.of())));
        if (skips.isGone(survey.last(id))) {
            long version = Math.max(survey.now(), binding.version() + 1);
            store.record(
                    lock,
                    target,
                    new LedgerChange.Bound(new Binding(
                            binding.name(),
                            binding.identity(),
                            version,
                            0,
                            skips.table().witnesses())));
        }
    }
}
