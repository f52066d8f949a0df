package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Blocks;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Target;
import io.github.clickhouselock.load.model.TargetNames;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Applies {@link Skips} to the members of one attempt, which are skipped all together or not at all. */
record SkipCheck(LoadStore store, Target target, Mode mode, List<? extends Body> members) {
    /** Whether reading the bodies could spare their upload. */
    boolean isWorthReading(Survey survey) {
        // An appended id is never loaded again, so even a stream need not be uploaded to tell.
        return members.stream()
                .allMatch(member -> member.ids().stream()
                                .anyMatch(id -> survey.last(id).loaded())
                        && (member.canBeReadAgain()
                                || Skips.byLedger(mode, false, survey.last(member.id()), "") == Skips.Next.REJECT));
    }

    /**
     * Once the bodies have been read. Without the table's lock, another load may be half done, so only {@code SKIP} is final.
     * With it, {@code ASK} is thrown.
     */
    Skips.Next decide(Survey survey, @Nullable TableLock underLock) {
        List<Skips.Next> byLedger = members.stream()
                .map(member -> Skips.byLedger(mode, member.isQuery(), last(member, survey), member.digest()))
                .toList();
        boolean isKnown = byLedger.stream().allMatch(Skips.Next.SKIP::equals);
        members.forEach(member -> member.requireUnchanged(isKnown));
        requireNoOtherContent(survey);
        if (!isKnown) {
            return Skips.Next.LOAD;
        }
        Binding binding = requireNonNull(survey.ofName());
        Skips skips =
                new Skips(binding, store.visible(target.name()), target.table().keepsRows());
        List<LedgerEntry> entries = members.stream()
                .map(member -> withLanding(member, last(member, survey)))
                .toList();
        Skips.Next next = skips.together(mode, entries);
        if (next != Skips.Next.SKIP) {
            skips.table().requireCaughtUp(target.name());
        }
        for (int i = 0; underLock != null && i < members.size(); i++) {
            String id = knownId(members.get(i), survey);
            LedgerEntry entry = entries.get(i);
            // It spares the next attempt its upload, and lets an operator's answer see the question.
            if (next != Skips.Next.LOAD && survey.last(id).landing() == null && entry.landing() != null) {
                store.record(
                        underLock,
                        target.name(),
                        new LedgerChange.Landed(binding.identity(), id, entry, entry.landing()));
            }
            if (next == Skips.Next.ASK && skips.byTable(mode, entry) == Skips.Next.ASK) {
                throw question(id, skips.isGone(entry));
            }
        }
        return next;
    }

    /** For appends that have been read, and are decided one by one: each that the ledger knows, and whether it is surely skipped. */
    Map<Body, Boolean> known(Survey survey) {
        List<? extends Body> known =
                members.stream().filter(member -> last(member, survey).loaded()).toList();
        if (known.isEmpty()) {
            return Map.of();
        }
        Skips skips = new Skips(
                requireNonNull(survey.ofName()),
                store.visible(target.name()),
                target.table().keepsRows());
        return known.stream()
                .collect(Collectors.toMap(
                        member -> member,
                        member -> Skips.byLedger(mode, false, last(member, survey), member.digest()) == Skips.Next.SKIP
                                && skips.byTable(mode, last(member, survey)) == Skips.Next.SKIP
                                && !member.hasChanged()));
    }

    void requireNoOtherContent(Survey survey) {
        if (members.stream()
                .anyMatch(member ->
                        Skips.byLedger(mode, false, last(member, survey), member.digest()) == Skips.Next.REJECT)) {
            throw new BadData(
                    "that id has been appended before, with other content. To add this as well, give it an id of its own, with loadId or --id");
        }
    }

    private static LedgerEntry last(Body member, Survey survey) {
        return survey.last(knownId(member, survey));
    }

    /** The one of its ids under which this content is loaded, or else its own. */
    private static String knownId(Body member, Survey survey) {
        return member.ids().stream()
                .filter(known -> survey.last(known).loaded()
                        && survey.last(known).digest().equals(member.digest()))
                .findFirst()
                .orElse(member.id());
    }

    /** Where the ledger does not say which partitions a replacement had rows for, its upload does. */
    private LedgerEntry withLanding(Body member, LedgerEntry last) {
        return mode == Mode.APPEND || last.landing() != null
                ? last
                : member.tally()
                        .map(tally -> last.having(new Landing(Blocks.NONE, tally.partitions())))
                        .orElse(last);
    }

    private InDoubt question(String id, boolean isGone) {
        String table = Text.forShell(TargetNames.qualified(target.name()));
        List<String> views = mode == Mode.APPEND ? target.views() : List.of();
        return new InDoubt("The ledger has the load " + Text.quote(id) + " into "
                + target.name() + ", but "
                + (isGone
                        ? "the table has been emptied or made anew since"
                        : "a partition that it replaced has been emptied or replaced again since")
                + ", so it was neither skipped nor loaded. To load it again, "
                + (views.isEmpty()
                        ? ""
                        : "first take its rows out of " + String.join(", ", views)
                                + ", which would get them twice, and then ")
                + "run: clickhouse-lock loads forget " + table + " " + Text.forShell(id)
                + (isGone ? " (or, for every load of the table: clickhouse-lock loads forget " + table + " --all)" : "")
                + ". To go on skipping " + (isGone ? "it and the other loads of that time" : "it")
                + ", run: clickhouse-lock loads settle " + table + " " + Text.forShell(id) + " --already-loaded");
    }
}
