package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.BadData;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The layouts of bodies whose values have types of their own, which the server is asked for. */
public final class Typed {
    private static final byte[] MAGIC = "PAR1".getBytes(UTF_8);
    /** The length of a Parquet file's footer, and the magic bytes. */
    private static final int TRAILER = 8;

    private static final int LONGEST_FOOTER = 8 * 1024 * 1024;
    /** An index that pandas writes unasked. */
    private static final Pattern INDEX = Pattern.compile("__index_level_\\d+__");

    private Typed() {}

    /** A query's columns go by position, as in a plain {@code INSERT}, unless expressions name them. */
    public static Conversion ofQuery(String select, Reading reading, Reading.Describer server, boolean isDirect) {
        List<Column> given = server.columnsOf("(SELECT * FROM (\n" + select + "\n))", reading.settings());
        List<Column> wanted = reading.byPosition();
        Layout layout =
                !reading.expressions().isEmpty() && given.stream().anyMatch(field -> reading.isRead(field.name()))
                        ? byName(Layout.Origin.QUERY, given, reading, "its result")
                        : byPosition(given, wanted, reading);
        return new Conversion(layout, reading, server, isDirect);
    }

    private static Layout byPosition(List<Column> given, List<Column> wanted, Reading reading) {
        if (given.size() != wanted.size()) {
            throw new BadData("its result has " + given.size() + " columns, and the table takes " + wanted.size() + ": "
                    + Names.list(wanted));
        }
        Names names = new Names(reading);
        List<Layout.Field> fields = new ArrayList<>();
        for (int i = 0; i < given.size(); i++) {
            Column field = given.get(i);
            Column named = names.columnOf(field.name());
            // One value may fill two columns, as in SELECT n, n.
            if (named != null
                    && !named.equals(wanted.get(i))
                    && wanted.contains(named)
                    && !given.get(wanted.indexOf(named)).name().equals(field.name())) {
                throw new BadData("column " + (i + 1) + " of its result is called " + Text.quote(field.name())
                        + ", and would go into " + Text.quote(wanted.get(i).name())
                        + ". Select the columns in the table's order, or give it that name");
            }
            fields.add(new Layout.Field(field.name(), storable(field), wanted.get(i)));
        }
        return new Layout(Layout.Origin.QUERY, fields, ',', false);
    }

    /** {@code NULL} and {@code []} have a type that no table can store. */
    private static Type storable(Column field) {
        return new Type(field.type().replaceAll("(?<=\\(|, )Nothing(?=[),])", "String"));
    }

    /** The footer has the schema, so the rest need not be sent twice. */
    static Layout ofParquet(Path file, Reading reading, Reading.Describer server) throws IOException {
        String footer = HexFormat.of().formatHex(MAGIC) + HexFormat.of().formatHex(footer(file));
        List<Column> given = server.columnsOf(
                "format(Parquet, unhex('" + footer + "'))",
                Map.of("input_format_parquet_local_time_as_utc", "0", "schema_inference_make_columns_nullable", "1"));
        return byName(
                Layout.Origin.PARQUET,
                given.stream()
                        .filter(field -> !INDEX.matcher(field.name()).matches())
                        .toList(),
                reading,
                "its schema");
    }

    private static byte[] footer(Path path) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "r")) {
            byte[] trailer = tail(file, (int) Math.min(TRAILER, file.length()));
            long length = trailer.length < TRAILER
                    ? -1
                    : ByteBuffer.wrap(trailer).order(ByteOrder.LITTLE_ENDIAN).getInt() + (long) TRAILER;
            if (length < TRAILER
                    || length > file.length()
                    || !Arrays.equals(trailer, MAGIC.length, TRAILER, MAGIC, 0, MAGIC.length)) {
                throw new BadData("it does not end as a Parquet file does, and so is cut short or in another format");
            }
            if (length > LONGEST_FOOTER) {
                throw new BadData("its Parquet footer has " + length
                        + " bytes, and a load takes 8 MiB. Write it with fewer row groups, or set strict to false");
            }
            return tail(file, (int) length);
        }
    }

    private static byte[] tail(RandomAccessFile file, int length) throws IOException {
        byte[] bytes = new byte[length];
        file.seek(file.length() - length);
        file.readFully(bytes);
        return bytes;
    }

    private static Layout byName(Layout.Origin origin, List<Column> given, Reading reading, String subject) {
        Names names = new Names(reading);
        names.misfit(given.stream().map(Column::name).toList()).ifPresent(misfit -> {
            throw new BadData(subject + misfit);
        });
        return new Layout(
                origin,
                given.stream()
                        .filter(field -> origin == Layout.Origin.QUERY || names.knows(field.name()))
                        .map(field -> {
                            Column column = names.columnOf(field.name());
                            boolean isReadAsColumn = origin == Layout.Origin.PARQUET
                                    && column != null
                                    && isBinaryFormOf(column.parsed(), field.parsed());
                            return new Layout.Field(
                                    field.name(),
                                    isReadAsColumn
                                            ? nullable(requireNonNull(column).parsed())
                                            : storable(field),
                                    column);
                        })
                        .toList(),
                ',',
                false);
    }

    /** Parquet has no type for these, and ClickHouse writes their bytes. */
    private static boolean isBinaryFormOf(Type column, Type given) {
        return !column.isChecked()
                || (column.family().equals("IPv4") && given.family().equals("UInt32"))
                || (column.family().matches("IPv6|UUID|U?Int(128|256)")
                        && given.values().matches("FixedString\\((16|32)\\)"));
    }

    private static Type nullable(Type type) {
        return type.isChecked() ? new Type("Nullable(" + type.values() + ")") : type;
    }
}
