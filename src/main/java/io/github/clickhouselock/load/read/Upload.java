package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One body on its way to the server: its fields, the settings for reading them, and its bytes. */
public final class Upload implements AutoCloseable {
    private static final int CHUNK = 64 * 1024;
    private static final Pattern JSON_TOKEN = Pattern.compile("\"([^\"\\\\]*+)\"\\s*:|\"(?:[^\"\\\\]|\\\\.)*+\"?|[{}]");

    private final Unpacked body;
    private final Reading reading;
    private final Map<String, String> settings =
            new HashMap<>(Map.of(Names.SKIP_UNKNOWN, "0", "input_format_parquet_allow_missing_columns", "0"));
    private BufferedInputStream in;
    private String format;
    private @Nullable Layout layout;
    private @Nullable Supplier<Lines> newLines;
    private @Nullable Lines lines;
    private String headerLine = "";
    private boolean isEmpty;

    private Upload(Unpacked body, Reading reading) {
        this.body = body;
        this.reading = reading;
        in = new BufferedInputStream(body.stream(), CHUNK);
        format = body.format().name();
        settings.putAll(reading.settings());
    }

    /** Reads as far as the first row. {@code body} fails only with unchecked exceptions. */
    public static Upload of(Unpacked body, Reading reading, Reading.Describer server) {
        Upload upload = new Upload(body, reading);
        boolean isPrepared = false;
        try {
            upload.prepare(server);
            isPrepared = true;
            return upload;
        } catch (IOException e) {
            throw Unpacked.damaged(e);
        } finally {
            if (!isPrepared) {
                upload.close();
            }
        }
    }

    /** For a format that the server need not be asked about. */
    public static Upload ofText(Unpacked body, Reading reading) {
        return of(body, reading, (from, settings) -> {
            throw new IllegalStateException("A text has no schema");
        });
    }

    /** Whether each of many short texts can have this format. */
    public static boolean suitsRecords(String format) {
        return new Format(format).hasCountableRows() && !new Format(format).hasHeader();
    }

    private void prepare(Reading.Describer server) throws IOException {
        Format.Family family = body.format().family();
        if (family == Format.Family.CSV || family == Format.Family.TSV) {
            Optional<Header> header = Header.read(in, body.format(), reading);
            header.ifPresent(this::prepareDelimited);
            isEmpty = header.isEmpty();
            return;
        }
        in.mark(CHUNK);
        byte[] start = in.readNBytes(family == Format.Family.JSON ? CHUNK : 1);
        in.reset();
        isEmpty = start.length == 0;
        if (isEmpty || !reading.strict()) {
            return;
        }
        if (family == Format.Family.JSON) {
            prepareJson(new String(start, UTF_8));
        } else if (family == Format.Family.PARQUET) {
            Path file = body.spool(in);
            layout = Typed.ofParquet(file, reading, server);
            in = new BufferedInputStream(Files.newInputStream(file), CHUNK);
        }
    }

    /** The first objects show how the keys are spelt. One that comes later in another spelling is rejected as unknown. */
    private void prepareJson(String start) {
        Set<String> keys = outerKeys(start);
        Names names = new Names(reading);
        Map<Column, String> spelt = new HashMap<>();
        for (String key : keys) {
            Column column = names.columnOf(key);
            if (column != null && !keys.contains(column.name())) {
                spelt.putIfAbsent(column, key);
            }
        }
        Map<String, Layout.Field> fields = new LinkedHashMap<>();
        for (Column column : reading.unmapped()) {
            String key = spelt.getOrDefault(column, column.name());
            fields.put(key, Layout.Field.ofText(key, column, Layout.Origin.JSON));
        }
        keys.stream()
                .filter(reading::isRead)
                .forEach(key -> fields.putIfAbsent(key, Layout.Field.ofText(key, null, Layout.Origin.JSON)));
        layout = new Layout(Layout.Origin.JSON, List.copyOf(fields.values()), ',', false);
        settings.putAll(Map.of(
                "input_format_json_read_numbers_as_strings", "1",
                "input_format_json_read_bools_as_strings", "1",
                "input_format_null_as_default", "1",
                "input_format_json_ignore_unknown_keys_in_named_tuple",
                        settings.getOrDefault(Names.SKIP_UNKNOWN, "0")));
    }

    private static Set<String> outerKeys(String json) {
        Set<String> keys = new LinkedHashSet<>();
        int depth = 0;
        for (Matcher token = JSON_TOKEN.matcher(json); token.find(); ) {
            depth += token.group().equals("{") ? 1 : token.group().equals("}") ? -1 : 0;
            if (depth == 1 && token.group(1) != null) {
                keys.add(token.group(1));
            }
        }
        return keys;
    }

    private void prepareDelimited(Header header) {
        Layout found = header.layout();
        layout = found;
        format = header.quotes() ? "CSV" : "TSV";
        // Only to skip a field does ClickHouse need a header, with which it miscounts the rows of a large body by one.
        if (!reading.strict() && found.fields().stream().anyMatch(field -> field.column() == null)) {
            format += "WithNames";
            headerLine = IntStream.range(0, found.fields().size())
                    .mapToObj(found::nameOf)
                    .map(name -> header.quotes()
                            ? '"' + name.replace("\"", "\"\"") + '"'
                            : name.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n"))
                    .collect(Collectors.joining(String.valueOf(header.separator()), "", "\n"));
        }
        boolean hasRequiredValue = Stream.concat(
                        found.fields().stream().flatMap(field -> Stream.ofNullable(field.column())),
                        reading.mappings().stream()
                                .filter(mapping ->
                                        found.fields().stream().anyMatch(field -> mapping.reads(field.label())))
                                .map(Mapping::column))
                .anyMatch(column -> column.isRequired() && !column.parsed().isText());
        newLines = () -> new Lines(header, hasRequiredValue);
        lines = newLines.get();
        settings.putAll(Map.of(
                Names.SKIP_UNKNOWN,
                "1",
                Header.SEPARATOR,
                String.valueOf(header.separator()),
                "input_format_csv_skip_first_lines",
                "0",
                "input_format_tsv_skip_first_lines",
                "0",
                "input_format_tsv_crlf_end_of_line",
                "0",
                "input_format_with_names_use_header",
                "1",
                "format_csv_allow_single_quotes",
                "0",
                "input_format_csv_detect_header",
                "0",
                "input_format_tsv_detect_header",
                "0",
                "input_format_csv_allow_whitespace_or_tab_as_delimiter",
                Character.isWhitespace(header.separator()) ? "1" : "0"));
        if (reading.strict()) {
            settings.putIfAbsent("input_format_csv_trim_whitespaces", "0");
            settings.put("input_format_null_as_default", "0");
            settings.put("input_format_csv_deserialize_separate_columns_into_tuple", "0");
            settings.put("input_format_csv_empty_as_default", "1");
            settings.put("input_format_defaults_for_omitted_fields", "1");
        }
    }

    public boolean isEmpty() {
        return isEmpty;
    }

    public Dialect dialect() {
        return new Dialect(format, settings, layout, headerLine);
    }

    /** What follows the header, up to so many bytes. */
    byte[] rest(int most) {
        try {
            return in.readNBytes(most);
        } catch (IOException e) {
            throw Unpacked.damaged(e);
        }
    }

    /**
     * Writes the rows of a text in this upload's format, each with a line end, and returns their number.
     *
     * @throws BadData if a row is cut short. Some may have been written by then
     */
    public int copyRows(byte[] text, ByteArrayOutputStream out) {
        if (newLines == null) {
            return JsonObjects.copy(text, out);
        }
        Lines own = newLines.get();
        try {
            own.pass(text.clone(), text.length, out);
            own.finish(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return (int) own.rows();
    }

    /** An {@link IOException} is always one of {@code out}. */
    public void writeTo(OutputStream socket) throws IOException {
        OutputStream out = dialect().begin(socket, reading);
        byte[] chunk = new byte[CHUNK];
        for (int length = read(chunk); length >= 0; length = read(chunk)) {
            if (lines == null) {
                out.write(chunk, 0, length);
            } else {
                lines.pass(chunk, length, out);
            }
        }
        if (lines != null) {
            lines.finish(out);
        }
    }

    private int read(byte[] chunk) {
        try {
            return in.read(chunk);
        } catch (IOException e) {
            throw Unpacked.damaged(e);
        }
    }

    /** Where its rows are, once it has been sent. */
    public Places places() {
        return lines == null ? Places.ROWS : lines.places();
    }

    /** Frees the decompressor and any temporary file. */
    @Override
    public void close() {
        try (body) {
            in.close();
        } catch (IOException e) {
            throw Unpacked.damaged(e);
        }
    }
}
