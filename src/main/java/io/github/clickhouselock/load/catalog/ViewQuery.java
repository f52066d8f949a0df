package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A materialized view's {@code SELECT}, as the server prints it, cut where it names the table that feeds it. */
public record ViewQuery(TableName view, TableName source, String before, String after) {
    static final String NAME = "(\\w+|`(?:[^`\\\\]|\\\\.)*+`)";
    /** A text literal or a quoted name, so that nothing inside them counts, or else a table in a database. */
    private static final Pattern TOKEN =
            Pattern.compile("'(?:[^'\\\\]|\\\\.)*+'|" + NAME + "\\." + NAME + "(\\.)?|`(?:[^`\\\\]|\\\\.)*+`");

    private static final Pattern LITERAL = Pattern.compile("'(?:[^'\\\\]|\\\\.)*+'");
    /** A further table, a dictionary, or the user themselves. */
    private static final Pattern OF_USER = Pattern.compile("(?<!ARRAY )\\bJOIN |\\bFROM [^(]|\\bIN \\(?" + NAME
            + "\\.|\\b(dict[A-Z]\\w*|joinGet\\w*|current\\w+|user|getSetting\\w*)\\(");

    private static final Pattern OF_DATABASE = Pattern.compile("\\bjoinGet\\w*\\([^,.]*,");

    /** Empty unless it reads the source in exactly one place. */
    static Optional<ViewQuery> of(TableName view, String select, TableName source) {
        // db.table.column needs only the table's name, which the copy gets as its alias.
        String text = TOKEN.matcher(select)
                .replaceAll(token -> Matcher.quoteReplacement(
                        names(token, source) && token.group(3) != null ? token.group(2) + "." : token.group()));
        List<MatchResult> uses = uses(text, source).toList();
        if (uses.size() != 1 || !text.substring(0, uses.get(0).start()).endsWith("FROM ")) {
            return Optional.empty();
        }
        return Optional.of(new ViewQuery(
                view,
                source,
                text.substring(0, uses.get(0).start()),
                text.substring(uses.get(0).end())));
    }

    public String readingFrom(TableName copy) {
        return before + copy.sql() + (after.startsWith(" AS ") ? "" : " AS " + Sql.identifier(source.table())) + after;
    }

    boolean alsoReads(TableName table) {
        return uses(before + after, table).findAny().isPresent();
    }

    boolean hasHiddenSecret() {
        return (before + after).contains("'[HIDDEN]'");
    }

    /** Whether its result may depend on who runs it. */
    boolean dependsOnUser() {
        String rest = before.substring(0, before.length() - "FROM ".length()) + after;
        return after.matches("(?s)( AS " + NAME + ")?, .*")
                || OF_USER.matcher(LITERAL.matcher(rest).replaceAll("''")).find();
    }

    /** Whether it names a table that the server looks for in the database of whoever inserts. */
    boolean dependsOnDatabase() {
        return OF_DATABASE.matcher(before + after).find();
    }

    private static Stream<MatchResult> uses(String text, TableName table) {
        return TOKEN.matcher(text).results().filter(token -> names(token, table));
    }

    private static boolean names(MatchResult token, TableName table) {
        return token.group(1) != null && new TableName(plain(token.group(1)), plain(token.group(2))).equals(table);
    }

    static String plain(String name) {
        return name.startsWith("`") ? name.substring(1, name.length() - 1).replaceAll("\\\\(.)", "$1") : name;
    }
}
