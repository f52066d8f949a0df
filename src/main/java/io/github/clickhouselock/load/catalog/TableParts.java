package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** What one server's {@code system.parts} says of its tables. */
public record TableParts(LoadCatalog catalog) {
    /** A patch holds changes to rows, and none of its own. */
    private static final String LIVE = "active AND rows > 0 AND NOT startsWith(partition_id, 'patch-')";

    /** Replicas number their blocks from zero, which elsewhere means none. */
    private long shift() {
        return catalog.isOfReplicas() ? 1 : 0;
    }

    private record Row(TableName table, String id, Contents.Partition partition) {}

    /** Of each of these tables, in one statement that has this condition. */
    public Function<TableName, Contents> contents(Collection<TableName> tables, String condition) {
        Map<TableName, Contents> found = new HashMap<>();
        for (Row row : rows(tables, condition)) {
            found.computeIfAbsent(row.table(), table -> new Contents(new TreeMap<>()))
                    .partitions()
                    .put(row.id(), row.partition());
        }
        return table -> found.getOrDefault(table, Contents.NONE);
    }

    /** As readers see it. */
    public Contents visible(TableName table) {
        NavigableMap<String, Contents.Partition> partitions = new TreeMap<>();
        for (Row row : rows(List.of(table), catalog.isThisServer() + " AND " + catalog.exists(table))) {
            if (!row.partition().mayBeEmpty() || hasRow(table, row.id())) {
                partitions.put(row.id(), row.partition());
            }
        }
        return new Contents(partitions);
    }

    private boolean hasRow(TableName table, String partition) {
        return !catalog.server()
                .query(
                        "SELECT 1 FROM " + table.sql() + " WHERE _partition_id = " + Sql.literal(partition)
                                + " LIMIT 1",
                        row -> true)
                .isEmpty();
    }

    private List<Row> rows(Collection<TableName> tables, String condition) {
        return catalog.server()
                .query(
                        "SELECT database, table, partition_id, toInt64(sum(rows)), toInt64(sum(bytes_on_disk)), min(min_block_number), max(max_block_number),"
                                + " max(greatest(max_block_number, toInt64(data_version))), min(has_lightweight_delete), toInt64(min(modification_time)) * 1000000 FROM system.parts WHERE "
                                + LoadCatalog.among("table", tables) + " AND " + LIVE + " AND " + condition
                                + " GROUP BY database, table, partition_id",
                        row -> new Row(
                                new TableName(row.getString(1), row.getString(2)),
                                row.getString(3),
                                new Contents.Partition(
                                        row.getLong(4),
                                        row.getLong(5),
                                        row.getLong(6) + shift(),
                                        row.getLong(7) + shift(),
                                        row.getLong(8) + shift(),
                                        row.getInt(9) == 1,
                                        row.getLong(10))));
    }

    /** A patch counts as a part of the partition that it changes. */
    public List<Part> parts(TableName table, String condition) {
        return catalog.server()
                .query(
                        "SELECT replaceRegexpOne(partition_id, '^patch-[0-9a-f]+-', ''), name, toInt64(rows), min_block_number, max_block_number,"
                                + " toInt64(data_version), level, if(empty(uuid), '', toString(uuid)), hash_of_all_files, active,"
                                + " toInt64(modification_time) * 1000000 FROM system.parts WHERE "
                                + LoadCatalog.among("table", List.of(table)) + " AND " + condition,
                        row -> new Part(
                                row.getString(1),
                                row.getString(2),
                                row.getLong(3),
                                row.getLong(4) + shift(),
                                row.getLong(5) + shift(),
                                row.getLong(6) + shift(),
                                row.getInt(7),
                                row.getString(8),
                                row.getString(9),
                                row.getInt(10) == 1,
                                row.getLong(11)));
    }

    public void drop(TableName table, Collection<Part> parts) {
        if (!parts.isEmpty()) {
            catalog.server()
                    .execute(
                            "ALTER TABLE " + table.sql()
                                    + parts.stream()
                                            .map(part -> " DROP PART " + Sql.literal(part.name()))
                                            .collect(Collectors.joining(",")),
                            catalog.server().abilities().allowed(Map.of("max_partition_size_to_drop", "0")));
        }
    }
}
