package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;

/** Plans a load on every shard before its one commit, and publishes the shards side by side after it. */
record ShardedPublisher(LoadStore store, TableLock lock) {
    /** A replacement's plan lists them, and must fit into one node of Keeper. */
    private static final int MOST_SHARD_PARTITIONS = 10_000;

    private record Marked(Share share, ServerClock clock, Planner.Marks marks) {}

    private record Ready(Share share, Workspace committed) {}

    /** Nobody acts on a share until the whole is committed, so a failure here has changed nothing. */
    Commit prepare(Planner planner, Workspace whole, TableRef table, List<Share> shares) {
        List<String> shards = shares.stream().map(Share::shard).toList();
        List<Marked> marked = SideBySide.map(
                shares,
                share -> new Marked(
                        share,
                        share.store().clock(share.workspace()),
                        planner.mark(share.store(), share.workspace(), share.feeds(), OptionalInt.empty())));
        Set<String> filled = marked.stream()
                .flatMap(each -> each.marks().filled().stream()
                        .map(id -> Contents.onShard(id, each.share().shard())))
                .collect(Collectors.toSet());
        Plan plan = planner.plan(
                table,
                new Planner.Marks(
                        List.of(),
                        Contents.ofShards(
                                shards,
                                marked.stream()
                                        .map(each -> each.marks().target())
                                        .toList()),
                        filled),
                shards);
        if (plan.members().stream()
                        .mapToInt(member -> member.partitions().size())
                        .sum()
                > MOST_SHARD_PARTITIONS) {
            throw new BadData("its files have rows for more than " + MOST_SHARD_PARTITIONS
                    + " partitions over all shards, which is the limit for one replacement. Split it");
        }
        List<Ready> ready = SideBySide.map(
                marked,
                each -> new Ready(
                        each.share(),
                        new Publisher(each.share().store(), lock)
                                .commit(each.share().workspace().having(ofShare(plan, whole.load(), each)))));
        return new Commit(
                whole.having(plan),
                committed -> new Publisher(store, lock)
                        .end(
                                committed,
                                new LedgerChange.Loaded(
                                        committed, Contents.ofShards(shards, SideBySide.map(ready, this::deliver)))));
    }

    private static Plan ofShare(Plan whole, Load load, Marked share) {
        return new Plan(
                List.of(new Plan.Member(load.id(), "", 0, 0, 0, Set.of())),
                whole.version(),
                whole.token(),
                new Plan.Origin(
                        share.share().feeds().get(0).into().identity(),
                        0,
                        requireNonNull(whole.origin()).ignoreViews()),
                new Plan.Remainder(share.marks().moves(), share.clock(), false),
                null);
    }

    private Contents deliver(Ready ready) throws InterruptedException {
        Share share = ready.share();
        return new Publisher(share.store(), lock)
                .deliver(ready.committed(), share.feeds().get(0).into().name(), List.of(share.definitions()))
                .target();
    }
}
