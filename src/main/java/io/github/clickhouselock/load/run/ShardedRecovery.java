package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import static java.util.Objects.requireNonNull;

/** Finishes a committed load on each shard that it can reach, as a load into that shard alone would be finished. */
record ShardedRecovery(LoadStore store, TableLock lock, Workspace whole) {
    /** {@code number} counts from 1, in the order that the cluster had at the commit. */
    private record Shard(int number, ShareStore store, Workspace share) {
        String nameOf(String part) {
            return number + "/" + part;
        }
    }

    /**
     * Ends the load, or stores the doubts of its shards as its own. True if it has ended.
     *
     * @throws OutOfReach if a shard must wait, once the others are done
     */
    boolean finish() throws InterruptedException {
        List<Shard> shards = finishEach();
        for (Shard shard : shards) {
            if (!ShareStore.isDone(shard.share()) && !shard.share().needsOperator()) {
                throw new OutOfReach("on shard " + shard.number() + ", " + shard.share().progress().waitsFor());
            }
        }
        if (shards.stream().anyMatch(shard -> shard.share().needsOperator())) {
            storeDoubt(shards);
            return false;
        }
        Plan.Origin origin = requireNonNull(whole.plan().origin());
        Contents contents = Contents.ofShards(origin.shards(), SideBySide.map(shards, ShardedRecovery::contentsOf));
        Workspace ending = whole.having(whole.plan().having(new Replanner(store, lock, whole).forSameTable(origin, () -> contents, true, true)));
        new Publisher(store, lock).end(ending, new LedgerChange.Loaded(ending, contents));
        return true;
    }

    private List<Shard> finishEach() {
        List<Supplier<LoadStore>> stores = store.shards(requireNonNull(whole.plan().origin()).shards());
        return SideBySide.map(IntStream.rangeClosed(1, stores.size()).boxed().toList(), number -> {
            ShareStore shard = new ShareStore(stores.get(number - 1).get(), whole);
            new Recovery(shard, lock).finishAll(Question.about(whole.load().target(), List.of()));
            return new Shard(number, shard, shard.share().orElseThrow(() -> new OutOfReach(
                    "shard " + number + " does not show its staged rows. If they are lost for good, settle it with --already-loaded, and load them again")));
        });
    }

    private static Contents contentsOf(Shard shard) {
        Workspace share = shard.share();
        return shard.store()
                .table(share.load().target(), requireNonNull(share.plan().origin()).identity())
                .filter(TableRef::keepsRows)
                .map(table -> shard.store().visible(table.name()))
                .orElse(Contents.NONE);
    }

    private void storeDoubt(List<Shard> shards) {
        List<String> reasons = new ArrayList<>();
        List<String> undecided = new ArrayList<>();
        for (Shard shard : shards) {
            Plan.Doubt doubt = shard.share().plan().doubt();
            if (doubt != null) {
                reasons.add("on shard " + shard.number() + ", " + doubt.reason() + ". Its rows are kept there in " + shard.share().kept());
                doubt.undecided().forEach(part -> undecided.add(shard.nameOf(part)));
            }
        }
        boolean partlyIn = shards.stream().anyMatch(shard -> shard.share().plan().remainder().partlyIn());
        Plan plan = whole.plan();
        Workspace doubtful = whole.having(plan.having(plan.remainder().having(List.of(), partlyIn), new Plan.Doubt(String.join("; and ", reasons), undecided)));
        store.store(lock, doubtful);
        LoggerFactory.getLogger(LoadAttempt.LOGGER).error("{}", doubtful.doubt());
    }

    /** For an answer other than to discard it: about one part, or about all of every shard. */
    void settle(Answer answer, @Nullable String part) throws InterruptedException {
        List<String> undecided = requireNonNull(whole.plan().doubt()).undecided();
        if (part != null && !undecided.contains(part)) {
            throw Settling.noSuchPart(whole, part, undecided);
        }
        // If this is cut short, the load must not be discarded as if nothing were in.
        Plan plan = whole.plan();
        store.store(lock, whole.having(plan.having(plan.remainder().having(List.of(), true), plan.doubt())));
        for (Shard shard : finishEach()) {
            String prefix = shard.nameOf("");
            if (shard.share().needsOperator() && (part == null || part.startsWith(prefix))) {
                new Settling(shard.store(), lock).settle(shard.share(), answer, part == null ? null : part.substring(prefix.length()));
            }
        }
        finish();
    }
}
