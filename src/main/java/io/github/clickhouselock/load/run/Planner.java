package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Makes the plan of a staged load under the table's lock, and refuses one that ClickHouse would not let be published. */
record Planner(List<Plan.Member> members, Survey survey, long token, boolean ignoreViews) {
    private static final int MOST_PARTITIONS = 1_000;

    /**
     * What one look at a workspace and its tables has found.
     *
     * @param target as readers see it
     * @param filled the partitions that a replacement has staged rows for
     */
    record Marks(List<Plan.Move> moves, Contents target, Set<String> filled) {}

    Plan plan(LoadStore store, Workspace workspace, List<Feed> feeds) {
        // A survey can miss a head that is being renamed, so this looks for committed loads a second time.
        Marks marks = mark(
                store,
                workspace,
                feeds,
                OptionalInt.of(survey.where(Workspace::isCommitted).size()));
        return plan(feeds.get(0).into(), marks, List.of());
    }

    /** The members name the partitions that they had rows for, also if these cancel out. */
    Marks mark(LoadStore store, Workspace workspace, List<Feed> feeds, OptionalInt committed) {
        Mode mode = workspace.load().mode();
        TableName table = feeds.get(0).into().name();
        Function<TableName, Contents> contents = store.contents(workspace, workspace.tablesOf(feeds), committed);
        Contents target = contents.apply(table);
        if (mode == Mode.REPLACE_TABLE && members.stream().allMatch(member -> member.rows() == 0)) {
            throw new BadData("it has no rows, and would erase the table. To empty a table, use TRUNCATE");
        }
        Set<String> replaced = replaced(mode, target);
        List<Plan.Move> moves = new ArrayList<>();
        for (Feed feed : feeds) {
            requireFewPartitions(
                    contents.apply(workspace.source(feed.source())), feed.into().name());
            feed.marked(workspace, contents, replaced).ifPresent(moves::add);
        }
        requireDroppable(store, table, target, replaced);
        return new Marks(
                moves,
                unlessAllDeleted(store, table, target),
                mode == Mode.APPEND
                        ? Set.of()
                        : contents.apply(workspace.source(0)).partitions().keySet());
    }

    Plan plan(TableRef table, Marks marks, List<String> shards) {
        Binding binding = requireNonNull(survey.ofName());
        long since = binding.since(marks.target(), survey.now());
        long follows = members.stream().mapToLong(Plan.Member::follows).reduce(since, Math::max);
        return new Plan(
                members.stream().map(member -> member.filling(marks.filled())).toList(),
                Math.max(survey.now(), Math.max(follows, binding.version()) + 1),
                token,
                new Plan.Origin(table.identity(), since, ignoreViews, shards),
                new Plan.Remainder(marks.moves(), survey.clock(), false),
                null);
    }

    /** A partition is replaced on every shard if any has rows for it. */
    private Set<String> replaced(Mode mode, Contents target) {
        Set<String> withRows = Contents.unsharded(
                members.stream().flatMap(member -> member.partitions().stream()).toList());
        return target.partitions().keySet().stream()
                .filter(id -> mode == Mode.REPLACE_TABLE || (mode == Mode.REPLACE_PARTITIONS && withRows.contains(id)))
                .collect(Collectors.toSet());
    }

    private static Contents unlessAllDeleted(LoadStore store, TableName table, Contents stored) {
        boolean mayBeEmpty = !stored.partitions().isEmpty()
                && stored.partitions().values().stream().allMatch(Contents.Partition::mayBeEmpty);
        return mayBeEmpty
                        && !stored.isBehind()
                        && store.visible(table).partitions().isEmpty()
                ? Contents.NONE
                : stored;
    }

    private static void requireFewPartitions(Contents staged, TableName table) {
        if (staged.partitions().size() > MOST_PARTITIONS) {
            throw new BadData("its rows fall into " + staged.partitions().size() + " partitions of " + table
                    + ", and one load takes " + MOST_PARTITIONS + ". Split it");
        }
    }

    private static void requireDroppable(LoadStore store, TableName table, Contents target, Set<String> replaced) {
        long limit = replaced.isEmpty() ? 0 : store.dropLimit();
        target.partitions().forEach((id, partition) -> {
            if (limit > 0 && replaced.contains(id) && partition.bytes() > limit) {
                throw StoreException.refused("Partition " + id + " of " + table + " has " + partition.bytes()
                        + " bytes, and ClickHouse replaces none over " + limit
                        + ". Raise max_partition_size_to_drop in this user's profile");
            }
        });
    }
}
