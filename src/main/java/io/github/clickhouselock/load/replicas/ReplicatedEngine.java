package io.github.clickhouselock.load.replicas;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.net.URLEncoder;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A table's engine clause, without its place in Keeper.
 *
 * @param family such as {@code SummingMergeTree}
 * @param rest the engine's own arguments, their closing bracket, and what follows
 */
record ReplicatedEngine(String family, String rest) {
    private static final String LITERAL = "'(?:[^'\\\\]|\\\\.)*+'";
    private static final Pattern REPLICATED =
            Pattern.compile("(?s)Replicated(\\w+)\\(" + LITERAL + ", " + LITERAL + "(?:, )?(.*)");
    private static final Pattern OTHER = Pattern.compile("(?s)(\\w+)(\\()?(.*)");

    /** As the server prints it, whether or not it is replicated. */
    static ReplicatedEngine of(String clause) {
        Matcher replicated = REPLICATED.matcher(clause);
        if (replicated.matches()) {
            return new ReplicatedEngine(replicated.group(1), replicated.group(2));
        }
        Matcher other = OTHER.matcher(clause);
        if (!other.matches() || clause.startsWith("Replicated")) {
            throw StoreException.refused("The engine " + Text.quote(clause) + " does not name its path in Keeper");
        }
        return new ReplicatedEngine(other.group(1), (other.group(2) == null ? ")" : "") + other.group(3));
    }

    /** For a table of ours. All paths have one parent, so that a table that is dropped leaves nothing in Keeper. */
    String at(TableName table, String replica, LoadCatalog.Kind kind) {
        if (kind == LoadCatalog.Kind.REPLICATED_DATABASE) {
            // It takes no path, and gives each table one of its own.
            return "Replicated" + family + "(" + rest;
        }
        String path = "/clickhouse-lock-loads/" + URLEncoder.encode(TargetNames.qualified(table), UTF_8);
        return "Replicated" + family + "(" + Sql.literal(path) + ", " + Sql.literal(replica)
                + (rest.startsWith(")") ? "" : ", ") + rest;
    }
}
