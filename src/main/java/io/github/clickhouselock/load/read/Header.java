package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which column each field of a delimited file belongs to.
 *
 * @param quotes whether its fields may be quoted, as in CSV, rather than escaped, as in TSV
 * @param lines how many lines come before the first row
 */
record Header(List<Field> fields, char separator, boolean quotes, int lines) {
    static final String SKIP_UNKNOWN = "input_format_skip_unknown_fields";
    static final String SEPARATOR = "format_csv_delimiter";

    private static final int LONGEST_LINE = 1024 * 1024;
    private static final int LONGEST_QUOTATION = 100;
    private static final byte[] BOM = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};

    /** {@code column} is null for a field that is not loaded. */
    record Field(String name, @Nullable Column column) {}

    /** Reads up to the first row. Empty if the body has no line at all. */
    static Optional<Header> read(BufferedInputStream in, Format format, Reading reading) throws IOException {
        in.mark(BOM.length);
        if (!Arrays.equals(in.readNBytes(BOM.length), BOM)) {
            in.reset();
        }
        boolean isCsv = format.family() == Format.Family.CSV;
        int lines = reading.number(skipSetting(format));
        for (int i = 0; i < lines; i++) {
            line(in);
        }
        String separators = reading.settings().getOrDefault(SEPARATOR, isCsv ? ",;\t|" : "\t,;|");
        if (!format.hasHeader()) {
            return Optional.of(byPosition(reading, separators.charAt(0), isCsv, lines));
        }
        String line;
        do {
            line = line(in);
            lines++;
        } while (line != null && line.matches("[\\s,;|]*"));
        if (line == null) {
            return Optional.empty();
        }
        if (reading.isOff("input_format_with_names_use_header")) {
            return Optional.of(byPosition(reading, separators.charAt(0), isCsv, lines));
        }
        return Optional.of(byName(line, separators, format, reading, lines));
    }

    static String skipSetting(Format format) {
        return "input_format_" + (format.family() == Format.Family.CSV ? "csv" : "tsv") + "_skip_first_lines";
    }

    private static Header byPosition(Reading reading, char separator, boolean isCsv, int lines) {
        return new Header(
                reading.columns().stream()
                        .map(column -> new Field(column.name(), column))
                        .toList(),
                separator,
                isCsv || separator != '\t',
                lines);
    }

    private static Header byName(String line, String separators, Format format, Reading reading, int lines) {
        Header best = separators
                .chars()
                .mapToObj(separator -> new Header(
                        split(line, (char) separator).stream()
                                .map(name -> new Field(name, named(name, reading.columns())))
                                .toList(),
                        (char) separator,
                        format.family() == Format.Family.CSV || separator != '\t' || line.startsWith("\""),
                        lines))
                .reduce((first, other) ->
                        other.columns().size() > first.columns().size() ? other : first)
                .orElseThrow();
        if (line.indexOf('\0') >= 0) {
            throw new BadData(
                    "it is not UTF-8 text, and may be UTF-16, a spreadsheet or an archive. Save it as CSV in UTF-8");
        }
        if (best.columns().isEmpty()) {
            throw new BadData("line " + lines + " should be a header, and names none of the table's columns ("
                    + names(reading.columns()) + "): "
                    + Text.quote(line.substring(0, Math.min(line.length(), LONGEST_QUOTATION)))
                    + ". If there is no header, set the format to "
                    + format.family() + ". If it comes later, set " + skipSetting(format)
                    + " to the number of lines before it");
        }
        best.requireFit(reading);
        return best;
    }

    private void requireFit(Reading reading) {
        String where = "the header on line " + lines;
        Set<Column> seen = new HashSet<>();
        for (Field field : fields) {
            if (field.column() == null && !field.name().isEmpty() && !reading.isOn(SKIP_UNKNOWN)) {
                throw new BadData(where + " has " + Text.quote(field.name())
                        + ", which is not a column that the table takes (" + names(reading.columns())
                        + "). Correct it, or ignore that column with the setting " + SKIP_UNKNOWN + "=1");
            }
            if (field.column() != null && !seen.add(field.column())) {
                throw new BadData(where + " has " + Text.quote(field.name()) + " twice; remove one");
            }
        }
        List<Column> missing = reading.columns().stream()
                .filter(column -> column.isRequired() && !seen.contains(column))
                .toList();
        if (reading.strict() && !missing.isEmpty()) {
            throw new BadData(where + " lacks " + names(missing) + ". Add it, or give that column a DEFAULT");
        }
    }

    List<Column> columns() {
        return fields.stream()
                .flatMap(field -> Stream.ofNullable(field.column()))
                .toList();
    }

    private static @Nullable Column named(String name, List<Column> columns) {
        List<Column> alike = columns.stream()
                .filter(column -> column.name().equalsIgnoreCase(name))
                .toList();
        return alike.size() == 1
                ? alike.get(0)
                : alike.stream()
                        .filter(column -> column.name().equals(name))
                        .findFirst()
                        .orElse(null);
    }

    private static String names(List<Column> columns) {
        return columns.stream().map(column -> Text.quote(column.name())).collect(Collectors.joining(", "));
    }

    private static List<String> split(String line, char separator) {
        List<String> names = new ArrayList<>();
        boolean quoted = false;
        int start = 0;
        for (int i = 0; i <= line.length(); i++) {
            if (i == line.length() || (line.charAt(i) == separator && !quoted)) {
                String name = line.substring(start, i).replace('\u00a0', ' ').strip();
                names.add(
                        name.matches("\".*\"")
                                ? name.substring(1, name.length() - 1)
                                        .replace("\"\"", "\"")
                                        .strip()
                                : name);
                start = i + 1;
            } else if (line.charAt(i) == '"') {
                quoted = !quoted;
            }
        }
        return names;
    }

    /** Null at the end of the body. */
    private static @Nullable String line(BufferedInputStream in) throws IOException {
        var line = new ByteArrayOutputStream();
        int next = in.read();
        for (; next >= 0 && next != '\n' && next != '\r'; next = in.read()) {
            line.write(next);
            if (line.size() > LONGEST_LINE) {
                throw new BadData(
                        "a line before its rows is longer than 1 MiB, so it cannot be a header; check the format");
            }
        }
        in.mark(1);
        if (next == '\r' && in.read() != '\n') {
            in.reset();
        }
        return next < 0 && line.size() == 0 ? null : line.toString(UTF_8);
    }
}
