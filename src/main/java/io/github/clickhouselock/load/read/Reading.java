package io.github.clickhouselock.load.read;

import io.github.clickhouselock.internal.Text;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a body is to be read into a table with these columns.
 *
 * @param settings the user's
 * @param expressions by the name of the column that each fills
 * @param loadId SQL for {@code _load_id}. Unless the fields are read directly, it may depend on {@link #ROW}
 */
public record Reading(
        List<Column> columns,
        boolean strict,
        Map<String, String> settings,
        @Nullable Locale locale,
        Map<String, String> expressions,
        String loadId) {
    /** The number of a row in its upload, counted from 1. */
    public static final String ROW = "__row";

    /** Asks the server for the columns of what could follow {@code FROM}. */
    public interface Describer {
        List<Column> columnsOf(String from, Map<String, String> settings);
    }

    public Reading {
        for (String name : expressions.keySet()) {
            if (columns.stream().noneMatch(column -> column.name().equals(name))) {
                throw new IllegalArgumentException("The table has no column " + Text.quote(name)
                        + " for an expression to fill. It takes " + Names.list(columns));
            }
        }
    }

    public boolean namesLoadId() {
        return expressions.values().stream()
                .anyMatch(sql -> Mapping.namesIn(sql).contains(Mapping.LOAD_ID));
    }

    List<Mapping> mappings() {
        return columns.stream()
                .flatMap(column ->
                        Stream.ofNullable(expressions.get(column.name())).map(sql -> new Mapping(column, sql)))
                .toList();
    }

    /** Those that a field fills by its name. */
    List<Column> unmapped() {
        return columns.stream()
                .filter(column -> !expressions.containsKey(column.name()))
                .toList();
    }

    /** Those that a body without names has, in order. An expression's column is among them if an expression reads it. */
    List<Column> byPosition() {
        return columns.stream()
                .filter(column ->
                        !column.isEphemeral() && (!expressions.containsKey(column.name()) || isRead(column.name())))
                .toList();
    }

    boolean isRead(String label) {
        return !expressions.isEmpty() && mappings().stream().anyMatch(mapping -> mapping.reads(label));
    }

    boolean isOn(String setting) {
        return Set.of("1", "true").contains(value(setting));
    }

    boolean isOff(String setting) {
        return Set.of("0", "false").contains(value(setting));
    }

    int number(String setting) {
        if (!value(setting).matches("\\d{0,9}")) {
            throw new IllegalArgumentException(
                    "The setting " + setting + " is " + Text.quote(value(setting)) + "; give it a number");
        }
        return value(setting).isEmpty() ? 0 : Integer.parseInt(value(setting));
    }

    String value(String setting) {
        return settings.getOrDefault(setting, "").strip().toLowerCase(Locale.ROOT);
    }
}
