package io.github.clickhouselock.cli;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import io.github.clickhouselock.internal.Text;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Prints rows as they come, a page at a time, and stops when nobody reads any more. */
final class Listing {
    private static final int PAGE = 10_000;
    // The terminal's escapes are JSON's too, so the text stays exact.
    private static final Gson JSON =
            new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

    private Listing() {}

    static void printJson(Object value) {
        Terminal.print(JSON.toJson(value));
    }

    static void printJsonArray(Iterator<Map<String, @Nullable Object>> rows) {
        String before = "[";
        do {
            if (!Terminal.printPart(
                    nextPage(rows).stream().map(JSON::toJson).collect(Collectors.joining(",", before, "")))) {
                return;
            }
            before = ",";
        } while (rows.hasNext());
        Terminal.print("]");
    }

    /** The first page sets the widths. False if there is no row. */
    static boolean printTable(Iterator<Map<String, @Nullable Object>> rows) {
        List<Map<String, @Nullable Object>> first = nextPage(rows);
        if (first.isEmpty()) {
            return false;
        }
        List<List<String>> lines = new ArrayList<>();
        lines.add(first.get(0).keySet().stream()
                .map(title -> title.toUpperCase(Locale.ROOT))
                .toList());
        lines.addAll(cells(first));
        int[] widths = IntStream.range(0, lines.get(0).size())
                .map(column -> lines.stream()
                        .mapToInt(line -> line.get(column).length())
                        .max()
                        .orElseThrow())
                .toArray();
        boolean isRead = print(lines, widths);
        while (isRead && rows.hasNext()) {
            isRead = print(cells(nextPage(rows)), widths);
        }
        return true;
    }

    private static boolean print(List<List<String>> lines, int[] widths) {
        return Terminal.printAll(lines.stream()
                .map(line -> IntStream.range(0, widths.length)
                        .mapToObj(column -> line.get(column)
                                + " "
                                        .repeat(Math.max(
                                                0,
                                                widths[column]
                                                        - line.get(column).length())))
                        .collect(Collectors.joining("  "))
                        .stripTrailing())
                .toList());
    }

    private static List<List<String>> cells(List<Map<String, @Nullable Object>> rows) {
        return rows.stream()
                .map(row -> row.values().stream()
                        .map(cell -> Text.oneLine(Objects.toString(cell, "-")))
                        .toList())
                .toList();
    }

    private static <T> List<T> nextPage(Iterator<T> rows) {
        List<T> page = new ArrayList<>();
        while (page.size() < PAGE && rows.hasNext()) {
            page.add(rows.next());
        }
        return page;
    }
}
