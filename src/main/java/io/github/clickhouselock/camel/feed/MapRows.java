package io.github.clickhouselock.camel.feed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.CharsetEncoder;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.TemporalAccessor;
import java.util.Calendar;
import java.util.Collection;
import java.util.Date;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Maps as a stream of JSON objects, with each value written in full, so that the rules for a file apply to it. */
public final class MapRows extends InputStream {
    public static final String FORMAT = "JSONEachRow";

    private static final int CHUNK = 64 * 1024;
    private static final DateTimeFormatter WALL_CLOCK = new DateTimeFormatterBuilder()
            .append(DateTimeFormatter.ISO_LOCAL_DATE)
            .appendLiteral(' ')
            .append(DateTimeFormatter.ISO_LOCAL_TIME)
            .toFormatter(Locale.ROOT);

    private final Iterator<?> rows;
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final CharsetEncoder utf8 = UTF_8.newEncoder();
    private InputStream written = InputStream.nullInputStream();

    public MapRows(Iterator<?> rows) {
        this.rows = rows;
    }

    public static boolean are(@Nullable Object body) {
        return body instanceof Collection<?> || body instanceof Iterator<?> || body instanceof Map<?, ?>;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] chunk, int offset, int most) throws IOException {
        if (written.available() == 0) {
            out.reset();
            while (out.size() < CHUNK && rows.hasNext()) {
                writeRow(rows.next());
            }
            written = new ByteArrayInputStream(out.toByteArray());
        }
        return written.read(chunk, offset, most);
    }

    private void writeRow(@Nullable Object row) throws IOException {
        if (!(row instanceof Map<?, ?> map)) {
            throw new IllegalArgumentException("A load of rows takes maps whose keys are column names, and got "
                    + (row == null ? "null" : "a " + row.getClass().getName())
                    + ". With camel-sql, leave outputClass out");
        }
        try {
            writeObject(map);
        } catch (SQLException e) {
            throw new IOException(e);
        }
        out.write('\n');
    }

    private void writeObject(Map<?, ?> map) throws IOException, SQLException {
        // The same rows have the same digest, in whichever order their maps give the keys.
        Map<String, @Nullable Object> sorted = new TreeMap<>();
        map.forEach((key, value) -> sorted.put(String.valueOf(key), value));
        out.write('{');
        boolean isFirst = true;
        for (Map.Entry<String, @Nullable Object> entry : sorted.entrySet()) {
            separate(isFirst);
            isFirst = false;
            writeText(text(entry.getKey()));
            out.write(':');
            write(entry.getValue());
        }
        out.write('}');
    }

    private void separate(boolean isFirst) {
        if (!isFirst) {
            out.write(',');
        }
    }

    private void write(@Nullable Object value) throws IOException, SQLException {
        if (value == null || value instanceof Boolean || (value instanceof Number number && isFinite(number))) {
            out.writeBytes((value instanceof BigDecimal exact ? exact.toPlainString() : String.valueOf(value))
                    .getBytes(UTF_8));
        } else if (value instanceof byte[] bytes) {
            writeText(ByteBuffer.wrap(bytes));
        } else if (value instanceof ByteBuffer bytes) {
            writeText(bytes.duplicate());
        } else if (value instanceof Optional<?> maybe) {
            write(maybe.orElse(null));
        } else if (value instanceof Blob blob) {
            write(blob.getBytes(1, Math.toIntExact(blob.length())));
        } else if (value instanceof Clob clob) {
            write(clob.getSubString(1, Math.toIntExact(clob.length())));
        } else if (value instanceof java.sql.Array array) {
            write(array.getArray());
        } else if (value instanceof Map<?, ?> map) {
            writeObject(map);
        } else if (value instanceof Collection<?> elements) {
            write(elements.toArray());
        } else if (value.getClass().isArray()) {
            out.write('[');
            for (int i = 0; i < Array.getLength(value); i++) {
                separate(i == 0);
                write(Array.get(value, i));
            }
            out.write(']');
        } else {
            writeText(text(spelt(value)));
        }
    }

    private static boolean isFinite(Number number) {
        return !(number instanceof Double || number instanceof Float) || Double.isFinite(number.doubleValue());
    }

    private static String spelt(Object value) {
        if (value instanceof java.sql.Date) {
            return value.toString();
        }
        if (value instanceof java.sql.Time time) {
            return DateTimeFormatter.ISO_LOCAL_TIME.format(
                    time.toLocalTime().plus(Duration.ofMillis(Math.floorMod(time.getTime(), 1000))));
        }
        if (value instanceof Date moment) {
            return moment.toInstant().toString();
        }
        if (value instanceof Calendar moment) {
            return moment.toInstant().toString();
        }
        if (value instanceof OffsetDateTime || value instanceof ZonedDateTime) {
            return Instant.from((TemporalAccessor) value).toString();
        }
        if (value instanceof LocalDateTime time) {
            return WALL_CLOCK.format(time);
        }
        String text = value.toString();
        if (text.startsWith(value.getClass().getName() + "@")) {
            throw new IllegalArgumentException("A row has a " + value.getClass().getName()
                    + ", which has no text of its value. Convert it in the route, or in the query");
        }
        return text;
    }

    /** Half a surrogate pair fails it, and does not become a question mark. */
    private ByteBuffer text(String text) throws CharacterCodingException {
        return utf8.encode(CharBuffer.wrap(text));
    }

    private void writeText(ByteBuffer bytes) {
        out.write('"');
        while (bytes.hasRemaining()) {
            byte next = bytes.get();
            if (next == '"' || next == '\\') {
                out.write('\\');
                out.write(next);
            } else if (next >= 0 && next < ' ') {
                out.writeBytes(("\\u00" + HexFormat.of().toHexDigits(next)).getBytes(UTF_8));
            } else {
                out.write(next);
            }
        }
        out.write('"');
    }
}
