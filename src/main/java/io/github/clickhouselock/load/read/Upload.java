package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.Sql;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One body on its way into a table: the rest of its {@code INSERT}, the settings for it, and its bytes. */
public final class Upload {
    private static final int CHUNK = 64 * 1024;

    private final BufferedInputStream in;
    private final Map<String, String> settings =
            new HashMap<>(Map.of(Header.SKIP_UNKNOWN, "0", "input_format_parquet_allow_missing_columns", "0"));
    private String statement = "";
    private String headerLine = "";
    private @Nullable Lines lines;
    private @Nullable StrictSelect strict;

    private Upload(BufferedInputStream in) {
        this.in = in;
    }

    /** Reads as far as the first row. Empty if the body has nothing in it. {@code body} fails only with unchecked exceptions. */
    public static Optional<Upload> of(InputStream body, Format format, Reading reading) {
        try {
            var upload = new Upload(new BufferedInputStream(format.unpack(body), CHUNK));
            upload.settings.putAll(reading.settings());
            return upload.prepare(format, reading) ? Optional.of(upload) : Optional.empty();
        } catch (IOException e) {
            throw damaged(e);
        }
    }

    private static BadData damaged(IOException e) {
        return new BadData(
                "it is cut short, or is not compressed as its name says (" + Text.oneLine(e.toString()) + ")");
    }

    private boolean prepare(Format format, Reading reading) throws IOException {
        Format.Family family = format.family();
        if (family == Format.Family.CSV || family == Format.Family.TSV) {
            Optional<Header> header = Header.read(in, format, reading);
            header.ifPresent(found -> prepareDelimited(found, format, reading));
            return header.isPresent();
        }
        if (reading.strict() && family != Format.Family.OTHER) {
            StrictSelect select = new StrictSelect(family, reading);
            reading.columns().forEach(select::add);
            readStrictly(select, reading.columns());
            // The checks then find a column that may not be missing.
            if (reading.columns().stream().anyMatch(column -> !column.isRequired())) {
                settings.put("input_format_parquet_allow_missing_columns", "1");
            }
        }
        statement += " FORMAT " + format.name();
        in.mark(1);
        boolean hasBytes = in.read() >= 0;
        in.reset();
        return hasBytes;
    }

    private void prepareDelimited(Header header, Format format, Reading reading) {
        StrictSelect select = new StrictSelect(format.family(), reading);
        List<String> names = new ArrayList<>();
        for (Header.Field field : header.fields()) {
            Column column = field.column();
            String name = column != null ? column.name() : "__field" + names.size();
            names.add(
                    header.quotes()
                            ? '"' + name.replace("\"", "\"\"") + '"'
                            : name.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n"));
            if (column != null) {
                select.add(column);
            } else if (reading.isOn(Header.SKIP_UNKNOWN)) {
                select.addIgnored(name);
            } else {
                select.addUnnamed(name, names.size());
            }
        }
        if (reading.strict()) {
            readStrictly(select, header.columns());
        } else {
            statement = listOf(header.columns());
        }
        statement += header.quotes() ? " FORMAT CSV" : " FORMAT TSV";
        // Only to skip a field does ClickHouse need a header, with which it miscounts the rows of a large body by one.
        if (!reading.strict() && header.columns().size() < names.size()) {
            statement += "WithNames";
            headerLine = String.join(String.valueOf(header.separator()), names) + "\n";
        }
        lines = new Lines(
                header,
                header.columns().stream().anyMatch(column -> column.isRequired() && !StrictSelect.isText(column)));
        settings.putAll(Map.of(
                Header.SKIP_UNKNOWN,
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
    }

    private void readStrictly(StrictSelect select, List<Column> columns) {
        strict = select;
        statement = listOf(columns) + " " + select.sql();
        settings.putAll(Map.of(
                "insert_null_as_default", "1",
                "short_circuit_function_evaluation", "force_enable",
                "cast_string_to_date_time_mode", "basic",
                "precise_float_parsing", "1",
                "input_format_json_read_numbers_as_strings", "1",
                "input_format_json_read_bools_as_strings", "1"));
    }

    private static String listOf(List<Column> columns) {
        return columns.stream()
                .map(column -> Sql.identifier(column.name()))
                .collect(Collectors.joining(", ", " (", ")"));
    }

    /** What follows {@code INSERT INTO table}. */
    public String statement() {
        return statement;
    }

    public Map<String, String> settings() {
        return settings;
    }

    /** An {@link IOException} is always one of {@code out}. */
    public void writeTo(OutputStream out) throws IOException {
        out.write(headerLine.getBytes(UTF_8));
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
            throw damaged(e);
        }
    }

    /** Empty if the data is not at fault. */
    public Optional<String> explain(int code, String message) {
        return Optional.ofNullable(strict)
                .flatMap(select -> select.explain(message, this::placeOf))
                .or(() -> ServerComplaint.about(code, message, this::placeOf));
    }

    private String placeOf(long row) {
        return lines == null ? "row " + row : lines.placeOf(row);
    }

    /** Frees the decompressor. */
    public void close() {
        try {
            in.close();
        } catch (IOException e) {
            throw damaged(e);
        }
    }
}
