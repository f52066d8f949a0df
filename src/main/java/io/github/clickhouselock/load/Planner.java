package io.github.clickhouselock.load;

import io.github.clickhouselock.load.read.BadData;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes the plan of a staged load, and refuses one that ClickHouse would not let be published. */
record Planner(Home home, Shape shape, Workspace workspace) {
    static final int MOST_PARTITIONS = 1_000;

    /** Its highest block counts parts that have been deleted, one of which could pass for a moved one. */
    private record Partition(TableName table, String id, long rows, long highestBlock, long bytes) {}

    /** Under the table's lock. */
    Plan plan(BodyReader.Content content, Home.Survey survey, long token) {
        List<Partition> partitions = partitions(survey);
        List<Plan.Move> moves = new ArrayList<>();
        for (int i = 0; i < shape.tables().size(); i++) {
            Shape.Table table = shape.tables().get(i);
            Map<String, Partition> before = of(table.name(), partitions);
            Map<String, Plan.Mark> marks = new TreeMap<>();
            of(workspace.source(i), partitions).forEach((id, staged) -> {
                Partition target = before.getOrDefault(id, new Partition(table.name(), id, 0, 0, 0));
                if (staged.rows() > 0) {
                    marks.put(id, new Plan.Mark(staged.rows(), target.rows(), target.highestBlock()));
                }
            });
            if (marks.size() > MOST_PARTITIONS) {
                throw new BadData("its rows fall into " + marks.size() + " partitions of " + table.name()
                        + ", and one load takes " + MOST_PARTITIONS + ". Split it");
            }
            if (table.keepsRows() && !marks.isEmpty()) {
                moves.add(new Plan.Move(i, table.name(), table.keyLength(), marks));
            }
        }
        long rows = of(workspace.headTable(), partitions).values().stream()
                .mapToLong(Partition::rows)
                .sum();
        Plan plan = new Plan(
                content.digest(),
                rows,
                content.bytes(),
                survey.last().version(),
                token,
                survey.now(),
                survey.uptime(),
                moves,
                null);
        LoadMode mode = workspace.load().mode();
        if (mode == LoadMode.REPLACE_TABLE && rows == 0) {
            throw new BadData("it has no rows, and would erase the table. To empty a table, use TRUNCATE");
        }
        if (mode != LoadMode.APPEND) {
            requireDroppable(of(workspace.load().target(), partitions).values().stream()
                    .filter(old -> mode == LoadMode.REPLACE_TABLE
                            || plan.partitionsOfTarget().contains(old.id()))
                    .toList());
        }
        return plan;
    }

    // A listing can miss a table that is being renamed, so this one looks for committed loads a second time.
    private List<Partition> partitions(Home.Survey survey) {
        List<TableName> tables = Stream.concat(
                        IntStream.range(0, shape.tables().size()).mapToObj(workspace::source),
                        shape.tables().stream().map(Shape.Table::name))
                .toList();
        return home.server()
                .query(
                        "SELECT database, table, partition_id, toInt64(sumIf(rows, active)), max(max_block_number), toInt64(sumIf(bytes_on_disk, active)) FROM system.parts WHERE "
                                + Home.among("table", tables)
                                + " AND " + Home.stillHas(workspace)
                                + " AND (SELECT throwIf("
                                + home.committedCount(workspace.load().target()) + " != "
                                + survey.where(Workspace::isCommitted).size()
                                + ", 'Another load was committed late') = 0)"
                                + " GROUP BY database, table, partition_id",
                        row -> new Partition(
                                new TableName(row.getString(1), row.getString(2)),
                                row.getString(3),
                                row.getLong(4),
                                row.getLong(5),
                                row.getLong(6)));
    }

    private static Map<String, Partition> of(TableName table, List<Partition> partitions) {
        return partitions.stream()
                .filter(partition -> partition.table().equals(table))
                .collect(Collectors.toMap(Partition::id, partition -> partition));
    }

    private void requireDroppable(List<Partition> replaced) {
        Partition largest = replaced.stream()
                .max(Comparator.comparingLong(Partition::bytes))
                .orElse(null);
        long limit = largest == null ? 0 : dropLimit();
        if (largest != null && limit > 0 && largest.bytes() > limit) {
            throw StoreException.refused("Partition " + largest.id() + " of " + largest.table() + " has "
                    + largest.bytes() + " bytes, and ClickHouse replaces none over " + limit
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
