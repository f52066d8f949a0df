package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A value arrives as it was written, or is rejected, whatever it comes from. */
class ValuesTest extends FileFixture {
    @Test
    void textKeepsItsSpacesAndANullIsNoText() throws Exception {
        table("n UInt8, s String");

        assertThat(rowsOf("n,s\n1, A7\n2,A7 \n3,A7\n4,\n")).isEqualTo("(1,' A7'),(2,'A7 '),(3,'A7'),(4,'')");
        assertThat(rowsOf("n,s\n 1 , A7\n2,\"\\N\"\n4,\n")).isEqualTo("(1,' A7'),(2,'\\\\N'),(4,'')");
        assertThat(rejection("n,s\n1,\\N\n")).contains("line 2: column 's' has no value");
        assertThat(rejection(csv("a.tsv", "n\ts\n1\t\\N\n"))).contains("line 2: column 's' has no value");
    }

    @Test
    void aNullIsNullAndOnlyWhatIsLeftOutGetsTheDefault() throws Exception {
        table("k UInt8, n Nullable(Int32) DEFAULT 7, m Int32 DEFAULT k + 1, a Array(UInt8) DEFAULT [1]");

        assertThat(rowsOf("k,n,m,a\n1,\\N,,\n2,3,4,[]\n")).isEqualTo("(1,NULL,2,[1]),(2,3,4,[])");
        assertThat(rowsOf(into("events"), csv("a.json", "{\"k\":1,\"n\":null,\"a\":[2]}\n{\"k\":2,\"a\":[3]}")))
                .isEqualTo("(1,NULL,2,[2]),(2,7,3,[3])");
        assertThat(rowsOf(into("events"), parquet("SELECT 1 AS k, NULL::Nullable(Int32) AS n")))
                .isEqualTo("(1,NULL,2,[1])");
        assertThat(rejection("k,n\n1,\n")).contains("whether its DEFAULT applies");
    }

    @Test
    void anEphemeralColumnMayBeLeftOutOrEmpty() throws Exception {
        table("k UInt8, e String EPHEMERAL, f UInt8 EPHEMERAL 5, v String DEFAULT concat(e, toString(f))");

        assertThat(rowsOf("k\n1\n")).isEqualTo("(1,'5')");
        assertThat(rowsOf("k,e,f\n1,,\n2,x,3\n")).isEqualTo("(1,'5'),(2,'x3')");
        assertThat(rowsOf(into("events"), csv("a.json", "{\"k\":1}"))).isEqualTo("(1,'5')");
        assertThat(rowsOf(into("events"), LoadBody.query("SELECT 1, 'y'"))).isEqualTo("(1,'y')");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            DateTime64(3, 'UTC') | 1709283600250 | ('2024-03-01 09:00:00.250')
            Date | 20240301 | ('2024-03-01')
            Date | '14.01.2025' | ('2025-01-14')
            Date | toDateTime('2025-01-31 00:00:00', 'UTC') | ('2025-01-31')
            UInt8 | 3.0 | (3)
            IPv6 | toIPv6('::1') | ('::1')
            Date | 19000 |
            Date | '2025-02-30' |
            Nullable(DateTime) | 'soon' |
            Date | toDateTime('2025-01-31 13:05:00', 'UTC') |
            UInt8 | 300 |
            Decimal(5, 2) | 1.999 |
            Array(Int32) | [1, 3000000000] |
            Array(Int32) | 5 |
            UInt8 | NULL::Nullable(UInt8) |
            """)
    void aTypedValueFollowsTheRulesOfItsText(String type, String value, String stored) throws Exception {
        table("v " + type);
        String select = "SELECT " + value + " AS v";

        for (LoadBody body : List.of(parquet(select), LoadBody.query(select))) {
            if (stored == null) {
                assertThat(rejection(body)).contains("row 1: column 'v'");
            } else {
                assertThat(rowsOf(into("events"), body)).isEqualTo(stored);
            }
        }
    }

    /** The file is DuckDB's, since ClickHouse writes no time without a zone. All three say 09:00. */
    @Test
    void aParquetTimeWithoutAZoneIsTheColumnsOwnWallClock() throws Exception {
        table("local DateTime('Asia/Tokyo'), moment DateTime('Asia/Tokyo'), locals Array(DateTime('Asia/Tokyo'))");

        assertThat(rowsOf(
                        into("events"),
                        LoadBody.stream(getClass().getResourceAsStream("/times.parquet"))
                                .named("a.parquet")))
                .isEqualTo("('2025-01-31 09:00:00','2025-01-31 18:00:00',['2025-01-31 09:00:00'])");
    }

    @Test
    void parquetsColumnsGoByTheirNamesAsAHeadersDo() throws Exception {
        table("n UInt8, city Nullable(String)");

        assertThat(rowsOf(into("events"), parquet("SELECT 'Bonn' AS CITY, 1 AS n")))
                .isEqualTo("(1,'Bonn')");
        assertThat(rejection(parquet("SELECT 1 AS n, 'Bonn' AS town"))).contains("its schema has 'town'");
        assertThat(rowsOf(
                        into("events").withSetting("input_format_skip_unknown_fields", "1"),
                        parquet("SELECT 1 AS n, 2 AS other")))
                .isEqualTo("(1,NULL)");
    }

    @Test
    void aQuerysColumnIsNotPutIntoAnotherThatHasItsName() throws Exception {
        table("id UInt8, qty UInt8");

        assertThat(rejection(LoadBody.query("SELECT 7 AS qty, 2 AS id"))).contains("'qty'", "would go into 'id'");
        assertThat(rejection(LoadBody.query("SELECT 7"))).contains("has 1 columns");
        assertThat(rowsOf(into("events"), LoadBody.query("SELECT 7 AS id, id"))).isEqualTo("(7,7)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            Array(Int32) | [1, 3000000000] | [1, 3000000000]
            Map(String, UInt8) | {"a": 256} | {'a': 256}
            Map(UInt8, String) | {"256": "a"} | {256: 'a'}
            Tuple(a UInt8, b Array(Date)) | {"a": 1, "b": ["2025-02-30"]} | (1, ['2025-02-30'])
            Array(UInt8) | [1, null] | [1, NULL]
            Array(UInt8) | [[1]] | [1, 2
            """)
    void aBadValueInsideAnotherIsBlamedOnItsOwnColumn(String type, String json, String literal) {
        table("id UInt8, tags " + type);

        assertThat(rejection(csv("a.json", "{\"id\":1,\"tags\":" + json + "}"))).contains("row 1: column 'tags'");
        assertThat(rejection("id,tags\n1,\"" + literal + "\"\n")).contains("line 2: column 'tags'");
    }

    @Test
    void aTypeWithoutARuleIsReadByClickHouseAndBlamedByName() throws Exception {
        table("id UInt8, p Point");

        assertThat(rowsOf("id,p\n1.0,\"(1.5,2)\"\n")).isEqualTo("(1,(1.5,2))");
        assertThat(rejection("id,p\n1,\"(x)\"\n")).contains("line 2").doesNotContain("'id'");
    }

    @Test
    void aColumnIsFilledFromAnExpressionOverTextsAndCheckedLikeAnyOther() throws Exception {
        table("id UInt8, price Decimal(9, 2), code String, source String");
        LoadRequest request = into("events")
                .withColumn("id", "Bestell-Nr.")
                .withColumn("price", "replaceAll(`Preis €`, ' €', '')")
                .withColumn("code", "upper(code) -- as it comes")
                .withColumn("source", "_load_id")
                .withId("it's.csv");
        String header = "Bestell-Nr.;Preis €;code\n";

        loader.load(request, csv("a.csv", header + "1;1.234,50 €;x') --\n"));

        assertThat(tables.sql("SELECT * FROM {t}events FORMAT TSVRaw")).isEqualTo("1\t1234.5\tX') --\tit's.csv");
        assertThat(rejection(request, csv("a.csv", header + "1;1,999999 €;x\n")))
                .contains("line 2: column 'price' has '1,999999'");
        assertThat(rejection(request.withColumn("id", "length(code) * 300"), csv("a.csv", "Preis €;code\n1;x\n")))
                .contains("column 'id' has '300'");
        assertThat(rejection(request.withColumn("id", "Nr"), csv("a.csv", "Preis €;code\n1;x\n")))
                .contains("column 'id'", "a field that it does not have");
        assertThatThrownBy(() -> loader.load(
                        request.withId("b").withColumn("code", "upper(code"), csv("a.csv", header + "1;1;x")))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("expression for column 'code'");
        assertThatThrownBy(() -> loader.load(request.withId("b").withColumn("nope", "1"), csv("a.csv", header)))
                .hasMessageContaining("no column 'nope'");
    }

    @Test
    void anExpressionWorksInEveryFormat() throws Exception {
        table("id UInt8, source String");
        LoadRequest request = into("events").withColumn("source", "concat(kind, '!')");

        for (LoadBody body : List.of(
                csv("a.json", "{\"id\":1,\"kind\":7}"),
                parquet("SELECT 1 AS id, 7 AS kind"),
                LoadBody.query("SELECT 7 AS kind, 1 AS id"))) {
            assertThat(rowsOf(request, body)).isEqualTo("(1,'7!')");
        }
        assertThat(rowsOf(into("events").withColumn("source", "'x'").withFormat("CSV"), csv("a", "1\n")))
                .isEqualTo("(1,'x')");
    }

    @Test
    void aColumnWithADefaultWhoseFieldCanHoldNullsKeepsItsRows() throws Exception {
        table("n UInt8, t Tuple(a Int32, b String) DEFAULT (0, 'none')");
        assertThat(rowsOf(into("events"), csv("a.json", "{\"n\":1,\"t\":{\"a\":1,\"b\":\"x\"}}")))
                .isEqualTo("(1,(1,'x'))");
        assertThat(rejection(csv("a.json", "{\"n\":1}"))).contains("column 't'");
        assertThat(rowsOf(into("events"), csv("a.tsv", "n\tt\n1\t\\N\n"))).isEqualTo("(1,(0,'none'))");

        table("n UInt8, f Nullable(BFloat16) DEFAULT 1");
        assertThat(rowsOf("n,f\n1,2\n")).isEqualTo("(1,2)");
        assertThat(rejection("n,f\n300,2\n")).contains("column 'n'");
    }

    @Test
    void aJsonNumberIsNotReadByTheLocale() {
        table("n UInt32");

        assertThat(rejection(into("events").withLocale("de-DE"), csv("a.json", "{\"n\":3.000}")))
                .contains("two ways");
    }

    @Test
    void anOffsetThatNoZoneHasIsRejected() {
        table("at DateTime");

        assertThat(rejection("at\n2025-01-14 10:00+99\n")).contains("column 'at'");
    }

    @Test
    void neitherANestedKeyNorAFieldOfThatNameTakesThePlaceOfAnother() throws Exception {
        table("attrs Map(String, String), order_id Nullable(UInt8)");
        String first = "{\"attrs\":{\"Order Id\":\"}\"}}\n";
        assertThat(rowsOf(into("events"), csv("a.json", first + " ".repeat(70_000) + "{\"order_id\":7}")))
                .isEqualTo("({'Order Id':'}'},NULL),({},7)");

        table("n UInt8, source String");
        assertThat(rejection(into("events").withColumn("source", "_load_id"), csv("a.csv", "n,_load_id\n1,x\n")))
                .contains("'_load_id', which is not a column");
    }

    @Test
    void aStreamIsReplacedTogetherWithAFileThatNeedsACloserLook() throws Exception {
        table("n UInt8");

        loader.replace(
                into("events").withMode(LoadMode.REPLACE_TABLE),
                List.of(
                        LoadBody.stream(new ByteArrayInputStream("n\n1\n".getBytes(StandardCharsets.UTF_8)))
                                .named("a.csv"),
                        csv("b.csv", "n\n2.0\n")));

        assertThat(tables.numbers("events")).hasSize(2);
    }
}
