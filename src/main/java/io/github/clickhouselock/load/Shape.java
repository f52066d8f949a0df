package io.github.clickhouselock.load;

import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A target, and the views and tables that a load into it must also fill.
 *
 * @param tables the target first
 * @param watched every table and view whose definition this depends on
 */
record Shape(List<Table> tables, List<View> views, List<Column> columns, Set<TableName> watched, long fingerprint) {
    /** Of a row of {@code system.tables}. It changes with the definition, and when a view is added. */
    static final String FINGERPRINT =
            "reinterpretAsInt64(cityHash64(toString(uuid), create_table_query, arraySort(dependencies_table)))";

    /** {@code keepsRows} is false for a {@code Null} table. */
    record Table(TableName name, boolean keepsRows, int keyLength) {}

    /** From and to are places in {@code tables}. */
    record View(ViewQuery query, int from, int to) {}

    /** The roles of its copies in a workspace, apart from the head. */
    List<String> roles() {
        return Stream.concat(
                        IntStream.range(1, tables.size()).mapToObj(i -> "t" + i),
                        IntStream.range(0, views.size()).mapToObj(i -> "v" + i))
                .toList();
    }
}
