package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A {@code Distributed} table's engine clause, as the server prints it.
 *
 * @param cluster it may have macros
 * @param rest its sharding key if it has one, the closing bracket, and what follows
 */
public record DistributedEngine(String cluster, TableName local, String rest) {
    public static final String NAME = "Distributed";

    private static final String LITERAL = "'((?:[^'\\\\]|\\\\.)*+)'";
    private static final Pattern CLAUSE =
            Pattern.compile("(?s)Distributed\\(" + LITERAL + ", " + LITERAL + ", " + LITERAL + "(.*)");

    public static DistributedEngine of(String clause) {
        Matcher parts = CLAUSE.matcher(clause);
        if (!parts.matches() || parts.group(2).isEmpty()) {
            throw StoreException.refused("The engine " + Text.quote(clause)
                    + " does not name its cluster, its database and its table. A load needs each");
        }
        return new DistributedEngine(
                plain(parts.group(1)), new TableName(plain(parts.group(2)), plain(parts.group(3))), parts.group(4));
    }

    private static String plain(String literal) {
        return literal.replaceAll("\\\\(.)", "$1");
    }

    public boolean hasKey() {
        return rest.startsWith(",");
    }

    /** It sends each row to the same shard, and there to this table. */
    public String over(TableName table) {
        return NAME + "(" + Sql.literal(cluster) + ", " + Sql.literal(table.database()) + ", "
                + Sql.literal(table.table()) + rest;
    }

    /** Its rows are those of the local tables, whatever it is called itself. */
    String identity() {
        return Text.sha256(cluster + "\n" + local.sql()).substring(0, 16);
    }
}
