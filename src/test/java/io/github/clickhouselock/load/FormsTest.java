package io.github.clickhouselock.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warehouse;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files as people save them, and values that ClickHouse would change. */
class FormsTest extends FileFixture {
    private static final String TABLE =
            "CREATE TABLE {t}events (n UInt8, note String, day Date, price Nullable(Decimal(5, 2)), origin LowCardinality(String) DEFAULT 'file') ENGINE = MergeTree ORDER BY n";
    private static final String CLEAN = "n,note,day,price\n1,\"a, \"\"b\"\"\",2025-01-31,1.5\n2,5\" disk,2025-02-01,\n";
    private static final String ROWS = "1\ta, \"b\"\t2025-01-31\t1.5\tfile\n2\t5\" disk\t2025-02-01\t\\N\tfile";

    @Override
    String rowsOf(LoadRequest request, LoadBody body) throws InterruptedException {
        super.rowsOf(request, body);
        return tables.sql("SELECT * FROM {t}events ORDER BY 1");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void ordinaryFormsGiveTheCleanFilesRows(boolean strict) throws Exception {
        tables.with(TABLE);
        LoadRequest request = into("events").withStrict(strict);
        for (String form : List.of(
                CLEAN,
                "\ufeff" + CLEAN.replace("\n", "\r\n"),
                CLEAN.replace("\n", "\r").strip(),
                CLEAN.replaceAll(",(?! )", ";"),
                CLEAN.replaceAll(",(?! )", "\t"),
                "\n" + CLEAN.replace("\n", "\n\n  \n,,,\r\n"),
                CLEAN.replace("\n", ",\n"),
                CLEAN.replace("n,note,day,price", " N ,\"Note\",DAY, price").replace("2025-01-31", "2025/1/31"))) {
            assertThat(rowsOf(request, csv("a.csv", form))).as(form).isEqualTo(ROWS);
        }
        var gzip = new ByteArrayOutputStream();
        for (String member : List.of(CLEAN.substring(0, 20), CLEAN.substring(20))) {
            try (var out = new GZIPOutputStream(gzip)) {
                out.write(member.getBytes(UTF_8));
            }
        }
        assertThat(rowsOf(request, LoadBody.bytes(gzip.toByteArray()).named("A.CSV.GZ")))
                .isEqualTo(ROWS);
        assertThat(rowsOf(
                        request,
                        LoadBody.bytes(Zstd.compress(CLEAN.getBytes(UTF_8))).named("a.csv.zst")))
                .isEqualTo(ROWS);
        assertThat(rowsOf(
                        request.withSetting("input_format_skip_unknown_fields", "1")
                                .withSetting("input_format_csv_skip_first_lines", "1"),
                        csv("a.csv", "Title\n" + CLEAN.replace("\n", ",x\n"))))
                .isEqualTo(ROWS);
        assertThat(
                        rowsOf(
                                request,
                                csv(
                                        "a.json",
                                        "[{\"n\":1,\"note\":\"a, \\\"b\\\"\",\"day\":\"2025-01-31\",\"price\":1.50},\n{\"day\":\"2025-02-01\",\"n\":2,\"note\":\"5\\\" disk\"}]")))
                .isEqualTo(ROWS);
        assertThat(rejection(
                        request,
                        LoadBody.bytes(Arrays.copyOf(gzip.toByteArray(), gzip.size() - 12))
                                .named("a.csv.gz")))
                .contains("cut short");
    }

    @Test
    void aBadFileIsRejectedWithItsLineAndChangesNothing() throws Exception {
        tables.with(TABLE);
        Map<String, List<String>> bad = new LinkedHashMap<>();
        bad.put(CLEAN.substring(CLEAN.indexOf('\n') + 1), List.of("line 1 should be a header", "format to CSV"));
        bad.put(CLEAN.replace("note", "nte"), List.of("'nte'", "did you mean 'note'"));
        bad.put("n,note\n1,a\n", List.of("lacks 'day'"));
        bad.put(
                CLEAN + "\n3,\"two\nlines\",2025-01-01,1\n300,x,2025-01-01,1\n",
                List.of("line 7: column 'n' has '300'"));
        bad.put(CLEAN + ",x,2025-01-01,1\n", List.of("line 4: column 'n' has no value"));
        bad.put(CLEAN + "3,x\n4,x,2025-01-01,1\n", List.of("line 4", "too few fields"));
        bad.put(CLEAN + "3,x,2025-01-01,1,5\n", List.of("line 4", "too many fields"));
        bad.put("n,day,note\n1,2025-01-01,\"open\n2,2025-01-01,x\n", List.of("line 2 opens a quote"));
        bad.put("n,day,note,\n1,2025-01-01,x,y\n", List.of("line 2: field 4 has 'y'"));
        bad.forEach((text, phrases) ->
                assertThat(rejection(into("events"), csv("a.csv", text))).contains(phrases));

        assertThat(rejection(
                        into("events"),
                        LoadBody.bytes(CLEAN.replace("disk", "dïsk").getBytes(ISO_8859_1))
                                .named("a.csv")))
                .contains("line 3: column 'note'", "UTF-8");
        assertThat(rejection(
                        into("events"), LoadBody.bytes(CLEAN.getBytes(UTF_16)).named("a.csv")))
                .contains("UTF-16");
        assertThat(rejection(into("events"), csv("a.txt", CLEAN))).contains("does not tell its format");
        assertThat(rejection(into("events"), csv("a.parquet", CLEAN))).containsIgnoringCase("parquet");
        assertThat(rejection(into("events"), csv("a.jsonl", "{\"n\":1,\"day\":\"2025-01-01\"}")))
                .contains("row 1: column 'note' has no value");
        assertThat(rejection(into("events"), csv("a.jsonl", "{\"nn\":1}")))
                .contains("nn", "input_format_skip_unknown_fields=1");
        assertThat(rejection(into("events").withStrict(false), csv("z.csv", CLEAN + "x,y,2025-01-01,1\n")))
                .contains("line 4: column 'n'");
        assertThat(ledger()).extracting(LoadRecord::reason).anyMatch(reason -> reason.startsWith("line 4: column 'n'"));
        assertThat(tables.count("events")).isZero();
        assertThat(tables.leftovers()).isEmpty();
    }

    @Slow
    @Test
    void aBadLineIsFoundAtEitherEndOfALargeFile() {
        tables.with(Warehouse.EVENTS);
        String rows = Warehouse.events(0, 3_000_000);
        assertThat(rejection(into("events"), csv("a.csv", rows + "x,2025-01-01,a\n")))
                .contains("line 3000002: column 'n'");
        assertThat(rejection(into("events"), csv("a.csv", rows + "1,2\n"))).contains("line 3000002");
        assertThat(rejection(into("events"), csv("a.csv", rows.replaceFirst("\n", "\nx,2025-01-01,a\n"))))
                .contains("line 2: column 'n'");
        assertThat(tables.count("events")).isZero();
    }

    @Slow
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '~',
            value = {
                "Int8 | -128;+5;007 | -128;5;7 | 128;1.5;1,000;-",
                "UInt128 | 340282366920938463463374607431768211455 | 340282366920938463463374607431768211455 | 340282366920938463463374607431768211457",
                "Float32 | 0.1;-1e3;NaN | 0.1;-1000;nan | 1e40;1e-60;12%",
                "Decimal(5, 2) | 999.990;-.5;1e-2 | 999.99;-0.5;0.01 | 1.999;1999.9;.;1e-3",
                "Date | 2024-02-29;20250103;2025-01-03 00:00:00 | 2024-02-29;2025-01-03;2025-01-03 | 2025-02-30;1960-01-01;01/02/2025;2025-01-03 10:00:00",
                "DateTime('Europe/Berlin') | 2025-01-31 23:59:00;2025-01-31T10:00:00Z;2025/1/3 9:05;1700000000;2025-01-03 | 2025-01-31 23:59:00;2025-01-31 11:00:00;2025-01-03 09:05:00;2023-11-14 23:13:20;2025-01-03 00:00:00 | 01/02/2025;2025-00-10 10:00:00;2025-03-00;2025-02-30 10:00:00;2025-01-01 25:00:00;2025-03-30 02:30:00;2200-01-01 10:00:00;2025-01-01 10:00:00.5",
                "DateTime64(3, 'UTC') | 1960-01-01T10:00:00.5+01:00 | 1960-01-01 09:00:00.500 | 2025-01-01 10:00:00.1234",
                "Enum8('sun' = 1, 'a, b' = 2) | sun;a, b | sun;a, b | fog",
                "Bool | TRUE;0 | true;false | 2",
                "FixedString(2) | ab | ab | abc"
            })
    void strictReadingTakesAValueOnlyAsItIs(String type, String good, String stored, String bad) throws Exception {
        tables.with("CREATE TABLE {t}events (n UInt8, v " + type + ") ENGINE = MergeTree ORDER BY n");
        List<String> values = List.of(good.split(";", -1));
        rowsOf(
                into("events"),
                csv(
                        "a.csv",
                        IntStream.range(0, values.size())
                                .mapToObj(n -> n + ",\"" + values.get(n) + "\"\n")
                                .collect(Collectors.joining("", "n,v\n", ""))));

        assertThat(tables.sql("SELECT v FROM {t}events ORDER BY n").replace('\n', ';'))
                .isEqualTo(stored);
        assertThat(bad.split(";", -1))
                .allSatisfy(value -> assertThat(rejection(into("events"), csv("b.csv", "n,v\n1,\"" + value + "\"\n")))
                        .contains("line 2"));
    }

    @Test
    void anAmbiguousDateIsReadAsItsSettingSays() throws Exception {
        tables.with("CREATE TABLE {t}events (d Date, t DateTime) ENGINE = MergeTree ORDER BY d");
        LoadBody body = csv("a.csv", "d,t\n01/02/2025,01/02/2025 10:00\n");

        assertThat(rejection(into("events"), body)).contains("locale");
        for (String time : List.of("12:30", "5", "31/01/2025 25:00:00", "00/01/2025")) {
            assertThat(rejection(
                            into("events").withSetting("date_time_input_format", "best_effort"),
                            csv("a.csv", "d,t\n01/02/2025," + time)))
                    .contains("column 't'");
        }
        assertThat(rowsOf(into("events").withSetting("date_time_input_format", "best_effort"), body))
                .isEqualTo("2025-02-01\t2025-02-01 10:00:00");
        assertThat(rowsOf(into("events").withSetting("date_time_input_format", "best_effort_us"), body))
                .isEqualTo("2025-01-02\t2025-01-02 10:00:00");
    }

    @Slow
    @Tag(WHOLE_SERVER)
    @ParameterizedTest
    @CsvSource({"CSVWithNames,1", "CSV,2", "TSVWithNames,3", "TSV,4", "JSONEachRow,5", "Parquet,6", "Native,7"})
    void seededRowsComeBackAsTheyWere(String format, long seed) throws Exception {
        String columns =
                "i Int64, u Nullable(UInt16), f Float64, m Decimal(18, 4), d Date, t DateTime64(3, 'UTC'), b Bool, id UUID, a Array(Int8)";
        String text =
                "arrayStringConcat(arrayMap(c -> ['a', ' ', ',', ';', '\"', char(39), '\\\\', '\\n', '\\r', '\\t', 'N', 'ü', '\\\\N'][c % 13 + 1], chars))";
        tables.with(
                "CREATE TABLE {t}source ENGINE = MergeTree ORDER BY i AS SELECT * EXCEPT chars REPLACE (toDateTime64(toUInt32(abs(i % 4000000000)), 0, 'UTC') + toIntervalMillisecond(abs(i % 1000)) AS t, CAST(if(isFinite(f), f, 0), 'Float64') AS f), "
                        + text + " AS s, toLowCardinality(if(i % 3 = 0, NULL, s)) AS l" + " FROM generateRandom('"
                        + columns.replace("'", "\\'") + ", chars Array(UInt8)', " + seed + ", 5, 6) LIMIT 3000",
                "CREATE TABLE {t}events AS {t}source");
        byte[] file = tables.export("SELECT * FROM {t}source FORMAT " + format);

        for (boolean strict : List.of(true, false)) {
            rowsOf(
                    into("events").withFormat(format).withStrict(strict).withSetting("precise_float_parsing", "1"),
                    LoadBody.bytes(file));
            assertThat(tables.count("events")).isEqualTo(3000);
            assertThat(tables.sql("SELECT * FROM {t}source EXCEPT SELECT * FROM {t}events LIMIT 3000"))
                    .isEmpty();
        }
    }

    @Test
    void parquetMayLeaveOutOnlyAColumnWithADefaultAndIsNotWrapped() throws Exception {
        tables.with(TABLE);
        String row = " AS n, 'x' AS note, toDate('2025-01-31') AS day FORMAT Parquet";

        assertThat(rowsOf(
                        into("events"),
                        LoadBody.bytes(tables.export("SELECT 3" + row)).named("a.parquet")))
                .isEqualTo("3\tx\t2025-01-31\t\\N\tfile");
        assertThat(rejection(
                        into("events"),
                        LoadBody.bytes(tables.export("SELECT 300" + row)).named("a.parquet")))
                .contains("column 'n' has '300'");
        assertThat(rejection(
                        into("events"),
                        LoadBody.bytes(tables.export("SELECT 3 AS n FORMAT Parquet"))
                                .named("a.parquet")))
                .contains("lacks 'note', 'day'");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '~',
            value = {
                "DateTime | toDateTime64('1950-01-01 10:00:00', 3)",
                "DateTime | toDateTime64('2025-01-01 10:00:00.789', 3)",
                "Date | toDate32('2200-01-01')",
                "Float32 | 1e300"
            })
    void aParquetValueThatItsColumnWouldChangeIsRejected(String type, String value) throws Exception {
        tables.with("CREATE TABLE {t}events (v " + type + ") ENGINE = MergeTree ORDER BY ()");
        byte[] file = tables.export("SELECT " + value + " AS v FORMAT Parquet");

        assertThat(rejection(into("events"), LoadBody.bytes(file).named("a.parquet")))
                .contains("row 1: column 'v'");
        Arrays.fill(file, 4, file.length - 8, (byte) 0x7f);
        assertThat(rejection(into("events"), LoadBody.bytes(file).named("a.parquet")))
                .contains("was rejected");
    }

    @Test
    void aJsonBooleanIsANumberAndAnEmptyCellDoesNotHideADefault() throws Exception {
        tables.with("CREATE TABLE {t}events (flag UInt8, n Nullable(Int32) DEFAULT 7) ENGINE = MergeTree ORDER BY ()");

        assertThat(rowsOf(into("events"), csv("a.json", "{\"flag\":true,\"n\":2}")))
                .isEqualTo("1\t2");
        assertThat(rowsOf(into("events"), csv("a.csv", "flag\n0\n"))).isEqualTo("0\t7");
        assertThat(rejection(into("events"), csv("a.csv", "flag,n\n0,\n"))).contains("whether its DEFAULT applies");
    }
}
