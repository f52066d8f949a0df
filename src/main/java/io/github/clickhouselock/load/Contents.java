package io.github.clickhouselock.load;

import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;

/** The partitions in which a table has rows. */
record Contents(SortedMap<String, Partition> partitions) {
    static final Contents NONE = new Contents(new TreeMap<>());

    /** {@code highestBlock} counts mutations too. A lightweight {@code DELETE} leaves its rows in their parts, so a partition {@code mayBeEmpty}. */
    record Partition(long rows, long bytes, long firstBlock, long lastBlock, long highestBlock, boolean mayBeEmpty) {}

    private record Row(TableName table, String id, Partition partition) {}

    long rows() {
        return partitions.values().stream().mapToLong(Partition::rows).sum();
    }

    long rowsOf(String partition) {
        Partition found = partitions.get(partition);
        return found == null ? 0 : found.rows();
    }

    long highestBlock() {
        return partitions.values().stream()
                .mapToLong(Partition::highestBlock)
                .max()
                .orElse(0);
    }

    /** Of each of these tables, in one statement that has this condition. */
    static Function<TableName, Contents> read(Server server, Collection<TableName> tables, String condition) {
        Map<TableName, Contents> found = new HashMap<>();
        for (Row row : rows(server, tables, condition)) {
            found.computeIfAbsent(row.table(), table -> new Contents(new TreeMap<>()))
                    .partitions()
                    .put(row.id(), row.partition());
        }
        return table -> found.getOrDefault(table, NONE);
    }

    /** As readers see it. */
    static Contents readVisible(Home home, TableName table) {
        SortedMap<String, Partition> partitions = new TreeMap<>();
        for (Row row : rows(home.server(), List.of(table), home.isThisServer() + " AND " + Home.exists(table))) {
            if (!row.partition().mayBeEmpty() || hasRow(home, table, "_partition_id = " + Sql.literal(row.id()))) {
                partitions.put(row.id(), row.partition());
            }
        }
        return new Contents(partitions);
    }

    /** Of this table; nothing if all of its rows have been deleted. */
    Contents unlessAllDeleted(Home home, TableName table) {
        boolean mayBeEmpty =
                !partitions.isEmpty() && partitions.values().stream().allMatch(Partition::mayBeEmpty);
        return mayBeEmpty && !hasRow(home, table, "1") ? NONE : this;
    }

    private static boolean hasRow(Home home, TableName table, String condition) {
        return !home.server()
                .query("SELECT 1 FROM " + table.sql() + " WHERE " + condition + " LIMIT 1", row -> true)
                .isEmpty();
    }

    private static List<Row> rows(Server server, Collection<TableName> tables, String condition) {
        return server.query(
                "SELECT database, table, partition_id, toInt64(sum(rows)), toInt64(sum(bytes_on_disk)), min(min_block_number), max(max_block_number),"
                        + " max(greatest(max_block_number, toInt64(data_version))), min(has_lightweight_delete) FROM system.parts WHERE "
                        + Home.among("table", tables) + " AND " + Parts.LIVE + " AND " + condition
                        + " GROUP BY database, table, partition_id",
                row -> new Row(
                        new TableName(row.getString(1), row.getString(2)),
                        row.getString(3),
                        new Partition(
                                row.getLong(4),
                                row.getLong(5),
                                row.getLong(6),
                                row.getLong(7),
                                row.getLong(8),
                                row.getInt(9) == 1)));
    }
}
