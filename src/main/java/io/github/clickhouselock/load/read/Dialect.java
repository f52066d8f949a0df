package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.sql.Sql;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that the server must know to read an upload's rows. Rows of equal dialects can be sent as one upload. */
public final class Dialect {
    private final String format;
    private final Map<String, String> settings;
    private final @Nullable Layout layout;
    private final String headerLine;

    Dialect(String format, Map<String, String> settings, @Nullable Layout layout, String headerLine) {
        this.format = format;
        this.settings = settings;
        this.layout = layout;
        this.headerLine = headerLine;
    }

    /** False where ClickHouse reads the values by itself: without {@code strict}, and in formats that have no rules. */
    public boolean isChecked(Reading reading) {
        return reading.strict() && layout != null;
    }

    public Conversion conversion(Reading reading, Reading.Describer server, boolean isDirect) {
        return new Conversion(requireNonNull(layout), reading, server, isDirect);
    }

    /** Without a conversion, what follows {@code INSERT INTO table}. */
    public String columns() {
        return layout == null
                ? ""
                : layout.fields().stream()
                        .flatMap(field -> Stream.ofNullable(field.column()))
                        .map(column -> Sql.identifier(column.name()))
                        .collect(Collectors.joining(", ", " (", ")"));
    }

    /** What ends the statement. */
    public String format() {
        return " FORMAT " + format;
    }

    public Map<String, String> settings() {
        return settings;
    }

    /** Writes what comes before the rows, and returns the stream for those. */
    public OutputStream begin(OutputStream socket, Reading reading) throws IOException {
        OutputStream out = isChecked(reading) ? VerbatimFields.around(socket, requireNonNull(layout), reading) : socket;
        out.write(headerLine.getBytes(UTF_8));
        return out;
    }

    public boolean isLike(Dialect other) {
        return format.equals(other.format)
                && settings.equals(other.settings)
                && Objects.equals(layout, other.layout)
                && headerLine.equals(other.headerLine);
    }
}
