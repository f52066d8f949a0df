package io.github.clickhouselock.load.read;

import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A column that is filled from an SQL expression over the body's fields. */
record Mapping(Column column, String expression) {
    static final String LOAD_ID = "_load_id";

    private static final Pattern TOKEN = Pattern.compile(
            "'(?:[^'\\\\]|\\\\.)*+'|`((?:[^`\\\\]|\\\\.)*+)`|\"((?:[^\"\\\\]|\\\\.)*+)\"|([\\p{L}_][\\p{L}\\p{N}_]*+)(?!\\s*\\()|[\\p{L}\\p{N}_]++");

    /** The names in an expression, apart from those of functions. */
    static Set<String> namesIn(String expression) {
        return TOKEN.matcher(expression)
                .results()
                .flatMap(token -> Stream.of(token.group(1), token.group(2), token.group(3)))
                .filter(Objects::nonNull)
                .map(name -> name.replaceAll("\\\\(.)", "$1"))
                .collect(Collectors.toSet());
    }

    /** Whether it only names this field, which then needs no quotes. */
    boolean renames(String label) {
        return !label.equals(LOAD_ID)
                && Set.of(label, "`" + label + "`", '"' + label + '"').contains(expression.strip());
    }

    boolean reads(String label) {
        return renames(label) || (!label.equals(LOAD_ID) && namesIn(expression).contains(label));
    }
}
