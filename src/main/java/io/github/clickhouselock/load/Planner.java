package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.read.BadData;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the plan of a staged load, and refuses one that ClickHouse would not let be published. */
record Planner(Home home, Shape shape, Workspace workspace, LoadMode mode) {
    static final int MOST_PARTITIONS = 1_000;

    /** Under the table's lock. The members name the partitions that they had rows for, also if these cancel out. */
    Plan plan(List<Plan.Member> members, List<Plan.Move> rejects, Home.Survey survey, long token, boolean ignoreViews) {
        // A listing can miss a table that is being renamed, so this looks for committed loads a second time.
        Function<TableName, Contents> contents = contents(
                0,
                " AND (SELECT throwIf(" + home.committedCount(workspace.load().target()) + " != "
                        + survey.where(Workspace::isCommitted).size() + ", 'Another load was committed late') = 0)");
        Contents target = contents.apply(shape.root().name());
        Set<String> replaced = new HashSet<>(
                mode == LoadMode.APPEND ? Set.of() : target.partitions().keySet());
        if (mode == LoadMode.REPLACE_PARTITIONS) {
            replaced.retainAll(members.stream()
                    .flatMap(member -> member.partitions().stream())
                    .collect(Collectors.toSet()));
        }
        if (mode == LoadMode.REPLACE_TABLE && members.stream().allMatch(member -> member.rows() == 0)) {
            throw new BadData("it has no rows, and would erase the table. To empty a table, use TRUNCATE");
        }
        for (int i = 0; i < shape.tables().size(); i++) {
            int partitions = contents.apply(workspace.source(i)).partitions().size();
            if (partitions > MOST_PARTITIONS) {
                throw new BadData("its rows fall into " + partitions + " partitions of "
                        + shape.tables().get(i).name() + ", and one load takes " + MOST_PARTITIONS + ". Split it");
            }
        }
        requireDroppable(target, replaced);
        long since = requireNonNull(survey.ofName())
                .since(target.unlessAllDeleted(home, shape.root().name()), survey.now());
        long follows = members.stream().mapToLong(Plan.Member::follows).reduce(since, Math::max);
        Set<String> filled = mode == LoadMode.APPEND
                ? Set.of()
                : contents.apply(workspace.headTable()).partitions().keySet();
        return new Plan(
                members.stream().map(member -> member.filling(filled)).toList(),
                Math.max(
                        survey.now(),
                        Math.max(follows, requireNonNull(survey.ofName()).version()) + 1),
                token,
                new Plan.Origin(shape.root().identity(), since, ignoreViews),
                new Plan.Remainder(
                        Stream.concat(moves(0, replaced, contents).stream(), rejects.stream())
                                .toList(),
                        survey.now(),
                        survey.uptime(),
                        false),
                null);
    }

    /** For the copies whose numbers start at {@code first}. Of the first table, {@code replaced} go even if nothing is staged for them. */
    List<Plan.Move> moves(int first, Set<String> replaced) {
        return moves(first, replaced, contents(first, ""));
    }

    private List<Plan.Move> moves(int first, Set<String> replaced, Function<TableName, Contents> contents) {
        List<Plan.Move> moves = new ArrayList<>();
        for (int i = 0; i < shape.tables().size(); i++) {
            Shape.Table table = shape.tables().get(i);
            Contents staged = contents.apply(workspace.source(first + i));
            Contents before = contents.apply(table.name());
            long highest = before.highestBlock();
            NavigableMap<String, Plan.Mark> marks = new TreeMap<>();
            Stream.concat(staged.partitions().keySet().stream(), i == 0 ? replaced.stream() : Stream.empty())
                    .forEach(id -> marks.put(id, new Plan.Mark(staged.rowsOf(id), before.rowsOf(id), highest)));
            if (table.described().keepsRows() && !marks.isEmpty()) {
                moves.add(new Plan.Move(
                        mode == LoadMode.APPEND,
                        first + i,
                        table.name(),
                        table.described().identity(),
                        table.views(),
                        marks));
            }
        }
        return moves;
    }

    private Function<TableName, Contents> contents(int first, String andCondition) {
        return Contents.read(
                home.server(),
                Stream.concat(
                                IntStream.range(first, first + shape.tables().size())
                                        .mapToObj(workspace::source),
                                shape.tables().stream().map(Shape.Table::name))
                        .toList(),
                Home.stillHas(workspace) + andCondition);
    }

    private void requireDroppable(Contents target, Set<String> replaced) {
        Map.Entry<String, Contents.Partition> largest = target.partitions().entrySet().stream()
                .filter(each -> replaced.contains(each.getKey()))
                .max(Comparator.comparingLong(each -> each.getValue().bytes()))
                .orElse(null);
        long limit = largest == null ? 0 : dropLimit();
        if (largest != null && limit > 0 && largest.getValue().bytes() > limit) {
            throw StoreException.refused(
                    "Partition " + largest.getKey() + " of " + shape.root().name() + " has "
                            + largest.getValue().bytes() + " bytes, and ClickHouse replaces none over " + limit
                            + ". Raise max_partition_size_to_drop in this user's profile");
        }
    }

    /** The user's own setting wins. The server's may be hidden, and is then taken to be the default. */
    private long dropLimit() {
        String own = "SELECT toInt64(value) FROM system.settings WHERE name = 'max_partition_size_to_drop'";
        List<Long> limits;
        try {
            limits = home.server()
                    .query(
                            "SELECT ifNull((" + own
                                    + " AND changed), toInt64(value)) FROM system.server_settings WHERE name = 'max_partition_size_to_drop'",
                            row -> row.getLong(1));
        } catch (StoreException e) {
            if (e.retryable()) {
                throw e;
            }
            limits = home.server().query(own, row -> row.getLong(1));
        }
        return limits.stream().findFirst().orElse(0L);
    }
}
