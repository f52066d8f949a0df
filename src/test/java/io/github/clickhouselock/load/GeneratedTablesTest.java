package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.sql.Sql;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded tables with nested types: each value comes back equal from each format, and one that is out of range is rejected. */
class GeneratedTablesTest extends FileFixture {
    private static final List<String> FORMATS =
            List.of("CSVWithNames", "TSVWithNames", "JSONEachRow", "Parquet", "query");
    private static final int ROWS = 8;

    /** A type, the wider one in which the source has it, SQL for a value of it, and for one that only the wider holds. */
    private record Kind(String type, String wide, Function<Random, String> good, String bad) {}

    private static final List<Kind> LEAVES = List.of(
            whole("Int8", 8, true),
            whole("UInt8", 8, false),
            whole("Int16", 16, true),
            whole("UInt32", 32, false),
            whole("Int32", 32, true),
            new Kind(
                    "UInt64",
                    "Decimal(38, 0)",
                    random -> "'" + Long.toUnsignedString(random.nextLong()) + "'",
                    "'18446744073709551616'"),
            new Kind(
                    "Decimal(18, 4)",
                    "Decimal(30, 6)",
                    random -> "'"
                            + BigDecimal.valueOf(random.nextLong() % 1_000_000_000_000_000_000L, 4)
                                    .toPlainString() + "'",
                    "'0.00001'"),
            new Kind("Float32", "Float64", random -> "'" + (random.nextInt(2_000) - 1_000) / 4.0 + "'", "'1e39'"),
            new Kind(
                    "Date",
                    "Date32",
                    random -> "'" + LocalDate.ofEpochDay(random.nextInt(65_536)) + "'",
                    "'1969-12-31'"),
            new Kind(
                    "DateTime('UTC')",
                    "DateTime64(3, 'UTC')",
                    random -> "toDateTime64(" + (random.nextInt() & 0x7fffffff) + ", 3, 'UTC')",
                    "'2107-01-01 00:00:00'"),
            new Kind(
                    "Enum8('a, b' = 1, 'it\\'s' = 2)",
                    "String",
                    random -> random.nextBoolean() ? "'a, b'" : "'it\\'s'",
                    "'other'"),
            new Kind(
                    "UUID",
                    "String",
                    random -> "'" + new UUID(random.nextLong(), random.nextLong()) + "'",
                    "'no uuid'"),
            new Kind("FixedString(2)", "String", random -> "'" + (10 + random.nextInt(90)) + "'", "'abc'"),
            new Kind("String", "String", GeneratedTablesTest::text, null));

    private static Kind whole(String type, int bits, boolean signed) {
        long lowest = signed ? -(1L << (bits - 1)) : 0;
        long count = 1L << bits;
        return new Kind(
                type,
                "Int64",
                random -> ""
                        + (lowest
                                + List.of(0L, count - 1, random.nextLong(count)).get(random.nextInt(3))),
                "" + (signed ? lowest - 1 : count));
    }

    private static String text(Random random) {
        List<String> pieces =
                List.of("a", " ", ",", ";", "\"", "'", "\\", "\n", "\t", "ü", "\\N", "NULL", "[", ")", ":");
        return Sql.literal(random.ints(random.nextInt(4), 0, pieces.size())
                .mapToObj(pieces::get)
                .collect(Collectors.joining()));
    }

    private static String cast(String value, Kind kind) {
        return value == null ? null : "CAST(" + value + ", " + Sql.literal(kind.wide()) + ")";
    }

    private static Kind kind(Random random, int depth) {
        Kind inner = depth == 0 ? LEAVES.get(random.nextInt(LEAVES.size())) : kind(random, depth - 1);
        Function<Random, String> good = each -> cast(inner.good().apply(each), inner);
        String bad = cast(inner.bad(), inner);
        return switch (depth == 0 ? random.nextInt(2) : 2 + random.nextInt(3)) {
            case 0 -> inner;
            case 1 ->
                new Kind(
                        "Nullable(" + inner.type() + ")",
                        "Nullable(" + inner.wide() + ")",
                        each -> each.nextInt(4) == 0 ? "NULL" : good.apply(each),
                        bad);
            case 2 ->
                new Kind(
                        "Array(" + inner.type() + ")",
                        "Array(" + inner.wide() + ")",
                        each -> Stream.generate(() -> good.apply(each))
                                .limit(each.nextInt(3))
                                .collect(Collectors.joining(", ", "[", "]")),
                        bad == null ? null : "[" + good.apply(random) + ", " + bad + "]");
            case 3 ->
                new Kind(
                        "Map(String, " + inner.type() + ")",
                        "Map(String, " + inner.wide() + ")",
                        each -> "map(" + text(each) + ", " + good.apply(each) + ")",
                        bad == null ? null : "map('k', " + bad + ")");
            default ->
                new Kind(
                        "Tuple(a UInt8, b " + inner.type() + ")",
                        "Tuple(a UInt8, b " + inner.wide() + ")",
                        each -> "tuple(1, " + good.apply(each) + ")",
                        bad == null ? null : "tuple(1, " + bad + ")");
        };
    }

    /** {@code -Dtables=100} runs more. */
    static LongStream seeds() {
        return LongStream.rangeClosed(1, Integer.getInteger("tables", 2));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void eachValueComesBackEqualOrIsRejected(long seed) throws Exception {
        Random random = new Random(seed);
        List<Kind> kinds =
                IntStream.range(0, 6).mapToObj(i -> kind(random, i % 3)).toList();
        Function<Function<Kind, String>, String> columns = type -> IntStream.range(0, kinds.size())
                .mapToObj(i -> ", c" + i + " " + type.apply(kinds.get(i)))
                .collect(Collectors.joining("", "n UInt8", ""));
        table(columns.apply(Kind::type));
        tables.with(
                "CREATE TABLE {t}source (" + columns.apply(Kind::wide) + ") ENGINE = Memory",
                "CREATE TABLE {t}expected AS {t}events");
        // After the good rows, each column in turn has its bad value.
        List<String> spoilt = new ArrayList<>();
        List<String> rows = new ArrayList<>();
        for (int n = 0; n < ROWS + kinds.size(); n++) {
            int badColumn = n - ROWS;
            if (badColumn < 0 || kinds.get(badColumn).bad() != null) {
                rows.add(IntStream.range(0, kinds.size())
                        .mapToObj(i -> ", "
                                + cast(
                                        i == badColumn
                                                ? kinds.get(i).bad()
                                                : kinds.get(i).good().apply(random),
                                        kinds.get(i)))
                        .collect(Collectors.joining("", "SELECT " + n, "")));
                spoilt.add("column 'c" + badColumn + "'");
            }
        }
        tables.with(
                "INSERT INTO {t}source " + String.join(" UNION ALL ", rows),
                "INSERT INTO {t}expected SELECT * FROM {t}source WHERE n < " + ROWS + " ORDER BY n");
        String expected = tables.sql("SELECT * FROM {t}expected FORMAT Values");

        for (String format : FORMATS) {
            LoadRequest request =
                    format.equals("query") ? into("events") : into("events").withFormat(format);
            assertThat(rowsOf(request, body("n < " + ROWS, format)))
                    .as("%s of %s", format, kinds)
                    .isEqualTo(expected);
            assertThat(loader.check(request.withId("check"), body("1", format)))
                    .as("%s of %s", format, kinds)
                    .extracting(problem -> problem.replaceFirst("(?s).*?(column '\\w+').*", "$1"))
                    .isEqualTo(spoilt.subList(ROWS, spoilt.size()));
            assertThat(rejection(request, body("1", format))).contains(spoilt.get(ROWS));
        }
    }

    private LoadBody body(String condition, String format) throws Exception {
        String select =
                "SELECT * FROM " + db.database + "." + tables.name("source") + " WHERE " + condition + " ORDER BY n";
        return format.equals("query")
                ? LoadBody.query(select)
                : LoadBody.bytes(tables.export(select
                        + " SETTINGS output_format_csv_serialize_tuple_into_separate_columns = 0 FORMAT " + format));
    }
}
