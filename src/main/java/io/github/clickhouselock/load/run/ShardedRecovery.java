package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Finishes a committed load on each shard that it can reach, as a load into that shard alone would be finished. */
record ShardedRecovery(LoadStore store, TableLock lock, Workspace whole) {
    /** {@code number} counts from 1, in the order that the cluster had at the commit. */
    private record Shard(int number, ShareStore store, Workspace share) {
        String nameOf(String part) {
            return number + "/" + part;
        }
    }

    /**
     * How the shards stand once each has been tried.
     *
     * @param reached those that are done or in doubt
     * @param waits why each of the others is not; empty if there are none
     */
    private record Standing(List<Shard> reached, String waits) {
        boolean hasDoubt() {
            return reached.stream().anyMatch(shard -> shard.share().needsOperator());
        }
    }

    /**
     * Ends the load, or stores the doubts of its shards as its own. True if it has ended.
     *
     * @throws OutOfReach if a shard must wait, once the others are done
     */
    boolean finish() throws InterruptedException {
        Standing standing = finishEach();
        // A stored doubt would keep nodes from finishing the shard that waits.
        if (!standing.waits().isEmpty()) {
            throw new OutOfReach(standing.waits());
        }
        if (standing.hasDoubt()) {
            storeDoubt(standing);
            return false;
        }
        end(standing);
        return true;
    }

    private Standing finishEach() {
        List<Supplier<LoadStore>> stores = store.shards(origin().shards());
        Map<Integer, String> waits = new ConcurrentSkipListMap<>();
        List<Optional<Shard>> reached =
                SideBySide.map(IntStream.rangeClosed(1, stores.size()).boxed().toList(), number -> {
                    try {
                        return Optional.of(finish(
                                number, new ShareStore(stores.get(number - 1).get(), whole)));
                    } catch (OutOfReach e) {
                        waits.put(number, "on shard " + number + ", " + e.getMessage());
                        return Optional.<Shard>empty();
                    }
                });
        return new Standing(reached.stream().flatMap(Optional::stream).toList(), String.join("; and ", waits.values()));
    }

    private Shard finish(int number, ShareStore shard) throws InterruptedException {
        new Recovery(shard, lock).finishAll(Question.about(whole.load().target(), List.of()));
        Workspace share = shard.share().orElseThrow(() -> new OutOfReach("its staged rows are missing"));
        if (!ShareStore.isDone(share) && !share.needsOperator()) {
            throw new OutOfReach(share.progress().waitsFor());
        }
        return new Shard(number, shard, share);
    }

    private Plan.Origin origin() {
        return requireNonNull(whole.plan().origin());
    }

    private void end(Standing standing) {
        Contents contents = Contents.ofShards(
                standing.reached().stream()
                        .map(shard -> origin().shards().get(shard.number() - 1))
                        .toList(),
                SideBySide.map(standing.reached(), ShardedRecovery::contentsOf));
        Workspace ending = whole.having(whole.plan()
                .having(new Replanner(store, lock, whole).forSameTable(origin(), () -> contents, true, true)));
        new Publisher(store, lock).end(ending, new LedgerChange.Loaded(ending, contents));
    }

    private static Contents contentsOf(Shard shard) {
        Workspace share = shard.share();
        return shard.store()
                .table(
                        share.load().target(),
                        requireNonNull(share.plan().origin()).identity())
                .map(table -> shard.store().visible(table.name()))
                .orElse(Contents.NONE);
    }

    private Workspace storeDoubt(Standing standing) {
        List<String> reasons = new ArrayList<>();
        List<String> undecided = new ArrayList<>();
        for (Shard shard : standing.reached()) {
            Plan.Doubt doubt = shard.share().plan().doubt();
            if (doubt != null) {
                reasons.add("on shard " + shard.number() + ", " + doubt.reason() + ". Its rows are kept there in "
                        + shard.share().kept());
                doubt.undecided().forEach(part -> undecided.add(shard.nameOf(part)));
            }
        }
        boolean partlyIn = !standing.waits().isEmpty()
                || standing.reached().stream()
                        .anyMatch(shard -> shard.share().plan().remainder().partlyIn());
        Workspace doubtful = stored(partlyIn, new Plan.Doubt(String.join("; and ", reasons), undecided));
        LoggerFactory.getLogger(LoadAttempt.LOGGER).error("{}", doubtful.doubt());
        return doubtful;
    }

    private Workspace stored(boolean partlyIn, Plan.@Nullable Doubt doubt) {
        Plan plan = whole.plan();
        Workspace changed = whole.having(plan.having(plan.remainder().having(List.of(), partlyIn), doubt));
        store.store(lock, changed);
        return changed;
    }

    /** For an answer other than to discard it: about one undecided part, or about all. */
    void settle(Answer answer, @Nullable String part) throws InterruptedException {
        Plan.Doubt doubt = requireNonNull(whole.plan().doubt());
        if (part != null && !doubt.undecided().contains(part)) {
            throw Settling.noSuchPart(whole, part, doubt.undecided());
        }
        for (Shard shard : finishEach().reached()) {
            String prefix = shard.nameOf("");
            // The answer says nothing of a doubt that the operator has not seen.
            if (shard.share().needsOperator()
                    && (part == null ? doubt.undecided() : List.of(part))
                            .stream().anyMatch(name -> name.startsWith(prefix))) {
                // If this is cut short, the load must not be discarded as if nothing were in.
                stored(true, doubt);
                new Settling(shard.store(), lock)
                        .settle(shard.share(), answer, part == null ? null : part.substring(prefix.length()));
            }
        }
        Standing standing = finishEach();
        if (standing.hasDoubt()) {
            storeDoubt(standing);
        } else if (standing.waits().isEmpty()) {
            end(standing);
        } else {
            store.postpone(stored(true, null), standing.waits());
            throw new OutOfReach(standing.waits());
        }
    }

    /** Ends it without the shards that it waits for, provided that the operator has seen each, and that no other is in doubt. */
    void giveUp() throws InterruptedException {
        Standing standing = finishEach();
        if (standing.hasDoubt()) {
            throw new InDoubt(storeDoubt(standing).doubt());
        }
        if (!standing.waits().isEmpty()
                && !standing.waits().equals(whole.progress().waitsFor())) {
            store.postpone(whole, standing.waits());
            throw new OutOfReach(standing.waits());
        }
        end(standing);
    }
}
