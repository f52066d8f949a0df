package io.github.clickhouselock.load.read;

import java.util.Set;

/**
 * A column that an insert may name.
 *
 * @param defaultExpression empty if it has none
 * @param isEphemeral whether it is only there for the defaults of others, and so is not among the columns by position
 */
public record Column(String name, String type, String defaultExpression, boolean isEphemeral) {
    Type parsed() {
        return new Type(type);
    }

    /** A default other than what a missing value would be anyway. */
    boolean hasOwnDefault() {
        return !Set.of("", "NULL", "[]", "map()").contains(defaultExpression)
                && !defaultExpression.startsWith("defaultValueOfTypeName(");
    }

    boolean isRequired() {
        return defaultExpression.isEmpty() && !parsed().isNullable();
    }
}
