package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.BadData;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What comes before the rows of a delimited file.
 *
 * @param quotes whether its fields may be quoted, as in CSV, rather than escaped, as in TSV
 * @param padded whether a space follows each separator, and so belongs to it
 * @param lines how many lines come before the first row
 */
record Header(Layout layout, boolean quotes, boolean padded, int lines) {
    static final String SEPARATOR = "format_csv_delimiter";

    private static final int LONGEST_LINE = 1024 * 1024;
    private static final int MOST_TITLE_LINES = 50;
    private static final int LONGEST_QUOTATION = 100;
    private static final byte[] BOM = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};
    private static final Pattern SEPARATOR_LINE = Pattern.compile("(?i)\"?sep=([,;\\t|])\"?\\s*");

    /** A line that may be the header, cut at one separator. */
    private record Cut(String line, int number, char separator, List<String> cells, List<String> labels, long known) {}

    char separator() {
        return layout.separator();
    }

    /** Reads up to the first row. Empty if the body has no line at all. */
    static Optional<Header> read(BufferedInputStream in, Format format, Reading reading) throws IOException {
        in.mark(BOM.length);
        if (!Arrays.equals(in.readNBytes(BOM.length), BOM)) {
            in.reset();
        }
        boolean isCsv = format.family() == Format.Family.CSV;
        int lines = reading.number(skipSetting(format));
        for (int i = 0; i < lines; i++) {
            line(in, "");
        }
        String separators = reading.settings().getOrDefault(SEPARATOR, isCsv ? ",;\t|" : "\t,;|");
        if (format.hasHeader() && !reading.isOff("input_format_with_names_use_header")) {
            return find(in, separators, format, reading, lines);
        }
        for (boolean isDue = format.hasHeader(); isDue; lines++) {
            String line = line(in, separators);
            isDue = line != null && isBlank(line);
        }
        char separator = separators.charAt(0);
        boolean quotes = isCsv || separator != '\t';
        List<Layout.Field> fields = reading.byPosition().stream()
                .map(column -> Layout.Field.ofText(
                        column.name(),
                        reading.expressions().containsKey(column.name()) ? null : column,
                        origin(quotes)))
                .toList();
        return Optional.of(new Header(new Layout(origin(quotes), fields, separator, false), quotes, false, lines));
    }

    private static Layout.Origin origin(boolean quotes) {
        return quotes ? Layout.Origin.CSV : Layout.Origin.TSV;
    }

    static String skipSetting(Format format) {
        return "input_format_" + (format.family() == Format.Family.CSV ? "csv" : "tsv") + "_skip_first_lines";
    }

    private static boolean isBlank(String line) {
        return line.chars().allMatch(c -> Character.isWhitespace(c) || ",;|".indexOf(c) >= 0);
    }

    /** The first line that fits the table. Those above it are a title or notes. */
    private static Optional<Header> find(
            BufferedInputStream in, String allowed, Format format, Reading reading, int skipped) throws IOException {
        Names names = new Names(reading);
        String separators = allowed;
        List<Cut> above = new ArrayList<>();
        Cut best = null;
        for (int lines = skipped; lines < skipped + MOST_TITLE_LINES || best == null; ) {
            String line = line(in, separators);
            if (line == null) {
                break;
            }
            int number = lines + 1;
            lines += Math.max(1, (int) line.lines().count());
            Matcher told = SEPARATOR_LINE.matcher(line);
            if (best == null && told.matches()) {
                separators = told.group(1);
            } else if (isBlank(line)) {
                // A blank line sets notes apart, whatever they look like.
                above.clear();
            } else {
                Cut cut = cut(line, number, separators, names);
                Layout.requireFewEnough(cut.cells().size(), reading);
                if (cut.known() > 0
                        && names.misfit(cut.labels()).isEmpty()
                        && (best == null || cut.known() > best.known())) {
                    requireNoRows(above, cut, format, names);
                    return Optional.of(of(cut, format, names, lines));
                }
                best = best == null || cut.known() > best.known() ? cut : best;
                above.add(cut);
            }
        }
        if (best == null) {
            return Optional.empty();
        }
        throw new BadData(
                best.known() > 0
                        ? "the header on line " + best.number()
                                + names.misfit(best.labels()).orElseThrow()
                        : "line " + best.number() + " should be a header, and names none of the table's columns ("
                                + Names.list(reading.columns()) + "): "
                                + Text.quote(best.line()
                                        .substring(0, Math.min(best.line().length(), LONGEST_QUOTATION)))
                                + ". If there is no header, set the format to " + format.family()
                                + ". If it has other names, map them with column.<name> (--column). If it comes after line "
                                + MOST_TITLE_LINES
                                + ", set " + skipSetting(format) + " to the number of lines before it");
    }

    private static Cut cut(String line, int number, String separators, Names names) {
        if (line.indexOf('\0') >= 0) {
            throw new BadData(
                    "it is not UTF-8 text, and may be UTF-16, a spreadsheet or an archive. Save it as CSV in UTF-8");
        }
        return separators
                .chars()
                .mapToObj(separator -> {
                    List<String> cells = split(line, (char) separator);
                    List<String> labels = cells.stream().map(Header::label).toList();
                    return new Cut(
                            line,
                            number,
                            (char) separator,
                            cells,
                            labels,
                            labels.stream().filter(names::knows).count());
                })
                .reduce((first, other) -> other.known() > first.known() ? other : first)
                .orElseThrow();
    }

    /** A line right above the header with as many fields could be a row, which must not be dropped. */
    private static void requireNoRows(List<Cut> above, Cut header, Format format, Names names) {
        for (Cut earlier : above) {
            List<String> labels = cut(earlier.line(), 0, String.valueOf(header.separator()), names)
                    .labels();
            if (labels.size() == header.labels().size()
                    && 2 * labels.stream().filter(label -> !label.isEmpty()).count() > labels.size()) {
                throw new BadData(
                        "line " + earlier.number() + " could be a row or a title, since it is above the header on line "
                                + header.number() + " and has as many fields. Move it, or skip it with the setting "
                                + skipSetting(format) + "=" + (header.number() - 1));
            }
        }
    }

    private static Header of(Cut cut, Format format, Names names, int lines) {
        boolean quotes = format.family() == Format.Family.CSV
                || cut.separator() != '\t'
                || cut.line().startsWith("\"");
        List<Layout.Field> fields = cut.labels().stream()
                .map(label -> Layout.Field.ofText(label, names.columnOf(label), origin(quotes)))
                .toList();
        boolean padded = cut.cells().size() > 1
                && !cut.cells().get(0).startsWith(" ")
                && cut.cells().stream().skip(1).allMatch(cell -> cell.startsWith(" "));
        return new Header(new Layout(origin(quotes), fields, cut.separator(), true), quotes, padded, lines);
    }

    private static List<String> split(String line, char separator) {
        List<String> cells = new ArrayList<>();
        boolean quoted = false;
        int start = 0;
        for (int i = 0; i <= line.length(); i++) {
            if (i == line.length() || (line.charAt(i) == separator && !quoted)) {
                cells.add(line.substring(start, i));
                start = i + 1;
            } else if (line.charAt(i) == '"') {
                quoted = !quoted;
            }
        }
        return cells;
    }

    private static String label(String cell) {
        String name = cell.replace('\u00a0', ' ').strip();
        return name.matches("(?s)\".*\"")
                ? name.substring(1, name.length() - 1).replace("\"\"", "\"").strip()
                : name;
    }

    /** Null at the end of the body. It goes on through a line break in a cell that starts with a quote, after one of these separators. */
    private static @Nullable String line(BufferedInputStream in, String separators) throws IOException {
        var line = new ByteArrayOutputStream();
        boolean mayOpen = !separators.isEmpty();
        boolean quoted = false;
        int next = in.read();
        for (; next >= 0 && (quoted || (next != '\n' && next != '\r')); next = in.read()) {
            line.write(next);
            boolean isQuote = next == '"' && (quoted || mayOpen);
            quoted ^= isQuote;
            mayOpen = isQuote || separators.indexOf(next) >= 0 || (mayOpen && next == ' ');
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
