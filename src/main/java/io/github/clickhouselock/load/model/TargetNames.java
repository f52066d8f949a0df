package io.github.clickhouselock.load.model;

import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The ways in which a target table is named. */
public final class TargetNames {
    private static final String PART = "(?:`([^`]+)`|\"([^\"]+)\"|([^.`\"]+))";
    private static final Pattern NAME = Pattern.compile("(?:" + PART + "\\.)?" + PART);

    private TargetNames() {}

    public static TableName parse(String text, String lockDatabase) {
        Matcher name = NAME.matcher(Limits.text("A table's name", text.strip(), 500));
        if (!name.matches()) {
            throw new IllegalArgumentException(
                    Text.quote(text)
                            + " is not a table's name. Write events or db.events, with backquotes around a name that has a dot");
        }
        return new TableName(part(name, 1).orElse(lockDatabase), part(name, 4).orElseThrow());
    }

    private static Optional<String> part(Matcher name, int firstGroup) {
        return IntStream.range(firstGroup, firstGroup + 3)
                .mapToObj(name::group)
                .filter(Objects::nonNull)
                .findFirst();
    }

    /** As the ledger has it, and as {@link #parse} reads it. */
    public static String qualified(TableName table) {
        return quoted(table.database()) + "." + quoted(table.table());
    }

    /** One lock, however the table was spelt. */
    public static String lockName(TableName table, String lockDatabase) {
        return table.database().equals(lockDatabase) ? quoted(table.table()) : qualified(table);
    }

    private static String quoted(String part) {
        if (part.contains("`")) {
            return '"' + part + '"';
        }
        return part.contains(".") || part.contains("\"") ? '`' + part + '`' : part;
    }
}
