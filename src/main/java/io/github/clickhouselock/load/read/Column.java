package io.github.clickhouselock.load.read;

import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A column that an insert may name.
 *
 * @param defaultExpression empty if it has none
 */
public record Column(String name, String type, String defaultExpression) {
    private static final Pattern WRAPPED =
            Pattern.compile("(?s)(?:LowCardinality\\(|Nullable\\(|SimpleAggregateFunction\\(\\w+, )(.*)\\)");

    /** The type of its values, without what only says how they are stored. */
    String valueType() {
        String inner = type;
        for (Matcher wrapped = WRAPPED.matcher(inner); wrapped.matches(); wrapped = WRAPPED.matcher(inner)) {
            inner = wrapped.group(1);
        }
        return inner;
    }

    boolean isNullable() {
        return type.substring(0, type.lastIndexOf(valueType())).contains("Nullable(");
    }

    /** A default other than what a missing value would be anyway. */
    boolean hasOwnDefault() {
        return !Set.of("", "NULL", "[]", "map()").contains(defaultExpression);
    }

    boolean isRequired() {
        return defaultExpression.isEmpty() && !isNullable();
    }
}
