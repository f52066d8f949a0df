package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.read.BadData;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies {@link Skips} to the members of one attempt, which are skipped all together or not at all. */
record SkipCheck(Home home, Shape shape, LoadMode mode, List<Member> members) {
    /** Whether reading the bodies could spare their upload. */
    boolean isWorthReading(Home.Survey survey) {
        // An appended id is never loaded again, so even a stream need not be uploaded to tell.
        return members.stream()
                .allMatch(member -> member.ids.stream()
                                .anyMatch(id -> survey.last(id).loaded())
                        && (member.body.canBeReadAgain
                                || Skips.byLedger(mode, false, survey.last(member.id), "") == Skips.Next.REJECT));
    }

    /**
     * Once the bodies have been read. Without the table's lock, another load may be half done, so only {@code SKIP} is final.
     * With it, {@code ASK} is thrown.
     */
    Skips.Next decide(Home.Survey survey, @Nullable Publisher underLock) {
        List<Skips.Next> byLedger = members.stream()
                .map(member -> Skips.byLedger(mode, member.body.query != null, last(member, survey), member.digest()))
                .toList();
        boolean isKnown = byLedger.stream().allMatch(Skips.Next.SKIP::equals);
        members.forEach(member -> member.requireUnchanged(isKnown));
        requireNoOtherContent(survey);
        if (!isKnown) {
            return Skips.Next.LOAD;
        }
        Binding binding = requireNonNull(survey.ofName());
        Skips skips = new Skips(
                binding,
                Contents.readVisible(home, shape.root().name()),
                shape.root().keepsRows());
        List<Ledger.Entry> entries = members.stream()
                .map(member -> withLanding(member, last(member, survey)))
                .toList();
        Skips.Next next = skips.together(mode, entries);
        for (int i = 0; underLock != null && i < members.size(); i++) {
            String id = members.get(i).knownId(survey);
            Ledger.Entry entry = entries.get(i);
            // It spares the next attempt its upload, and lets an operator's answer see the question.
            if (next != Skips.Next.LOAD && survey.last(id).landing() == null && entry.landing() != null) {
                underLock.write(home.ledger().landed(binding.identity(), id, entry, entry.landing()));
            }
            if (next == Skips.Next.ASK && skips.byTable(mode, entry) == Skips.Next.ASK) {
                throw question(id, skips.isGone(entry));
            }
        }
        return next;
    }

    void requireNoOtherContent(Home.Survey survey) {
        if (members.stream()
                .anyMatch(member ->
                        Skips.byLedger(mode, false, last(member, survey), member.digest()) == Skips.Next.REJECT)) {
            throw new BadData(
                    "that id has been appended before, with other content. To add this as well, give it an id of its own, with loadId or --id");
        }
    }

    private static Ledger.Entry last(Member member, Home.Survey survey) {
        return survey.last(member.knownId(survey));
    }

    /** Where the ledger does not say which partitions a replacement had rows for, its upload does. */
    private Ledger.Entry withLanding(Member member, Ledger.Entry last) {
        return mode == LoadMode.APPEND || last.landing() != null
                ? last
                : member.tally()
                        .map(tally -> last.having(new Ledger.Landing(0, tally.partitions())))
                        .orElse(last);
    }

    private LoadInDoubtException question(String id, boolean isGone) {
        String table = Text.forShell(Targets.qualified(shape.root().name()));
        List<String> views = mode == LoadMode.APPEND ? shape.viewsAndTheirTables() : List.of();
        return new LoadInDoubtException("The ledger has the load " + Text.quote(id) + " into "
                + shape.root().name() + ", but "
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
