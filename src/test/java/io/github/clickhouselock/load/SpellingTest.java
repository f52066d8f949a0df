package io.github.clickhouselock.load;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Headers, numbers and dates as spreadsheets and data frames write them. */
class SpellingTest extends FileFixture {
    private static String column(String separator, String values) {
        return Stream.of(values.split(" & ", -1))
                .map(value -> "x" + separator + '"' + value + "\"\n")
                .collect(Collectors.joining("", "k" + separator + "v\n", ""));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            Int32 | , | | 3.0 & 4 & -5.00 | 3 & 4 & -5
            Int32 | , | | 3.000 & 1.234.567 | 3000 & 1234567
            Int32 | , | | 3.000 & 4.0 | 3 & 4
            Int32 | , | de-DE | 3.000 | 3000
            Int32 | , | en_US.UTF-8 | 3.000 & 1,234 | 3 & 1234
            Decimal(9, 2) | ; | | 1234,50 & 1.234,50 & 1.234 & 7 | 1234.5 & 1234.5 & 1234 & 7
            Decimal(9, 2) | , | | 1,234.50 & 1,234 & 12,34,567.5 | 1234.5 & 1234 & 1234567.5
            Float64 | , | | 1.234 | 1.234
            Float64 | ; | | 1.234 & 0.5 | 1.234 & 0.5
            Float64 | ; | | 1 234,5 & (1,5) & 2,5- & −3 & １２ & 1,5E+3 | 1234.5 & -1.5 & -2.5 & -3 & 12 & 1500
            Float64 | ; | de-CH | 1'234.5 | 1234.5
            Date | , | | 14.01.2025 & 1.2.2025 & 14 Jan 2025 & March 3, 2025 & 2025-01-05 | 2025-01-14 & 2025-02-01 & 2025-01-14 & 2025-03-03 & 2025-01-05
            Date | , | | 01/02/2025 & 25/04/2025 | 2025-02-01 & 2025-04-25
            Date | , | | 01/02/2025 & 4/25/2025 | 2025-01-02 & 2025-04-25
            Date | , | | 03/03/2025 | 2025-03-03
            Date | , | en-GB | 01/02/2025 | 2025-02-01
            Date | , | en-US | 01/02/2025 | 2025-01-02
            DateTime('UTC') | ; | | 14.01.2025 09:05 & 1.2.2025 9:05:07 | 2025-01-14 09:05:00 & 2025-02-01 09:05:07
            DateTime('UTC') | , | | 1/31/2025 1:05 PM & Tue, 14 Jan 2025 10:00:00 GMT | 2025-01-31 13:05:00 & 2025-01-14 10:00:00
            DateTime64(3, 'UTC') | , | | 946684800000 & 1709283600250 & 1709283600250000 | 2000-01-01 00:00:00.000 & 2024-03-01 09:00:00.250 & 2024-03-01 09:00:00.250
            """)
    void aFormWithOneReadingIsRead(String type, String separator, String locale, String values, String stored)
            throws Exception {
        table("k String, v " + type);

        rowsOf(
                locale == null ? into("events") : into("events").withLocale(locale),
                csv("a.csv", column(separator, values)));

        assertThat(tables.sql("SELECT v FROM {t}events").replace("\n", " & ")).isEqualTo(stored);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            Int32 | , | 3.000 | line 2 | two ways
            Decimal(9, 2) | , | 7 & 1,234 | line 3 | two ways
            Float64 | ; | 1.234 | line 2 | two ways
            Float64 | , | 1.5 & 2.5 & 1,5 | line 4 | a decimal point
            Float64 | , | 1.234 & 1.234,50 & 2,5 | line 2 | a decimal comma
            Date | , | 01/02/2025 | line 2 | two ways
            Date | , | 25/04/2025 & 04/25/2025 | line 3 | the day first
            """)
    void aFormWithTwoReadingsNamesLocaleAndIsNoBadRowToLeaveOut(
            String type, String separator, String values, String line, String cause) {
        table("k String, v " + type);

        assertThat(rejection(into("events").withMaxBadRows(5), csv("a.csv", column(separator, values))))
                .contains(line, "column 'v'", cause, "locale");
    }

    @Test
    void aFormIsSettledByARowFarDownAndThenHoldsForEveryRow() throws Exception {
        table("k String, v Date");
        String file = "k,v\n" + "x,01/02/2025\n".repeat(30_000) + "x,04/25/2025\n";

        loader.load(
                into("events").withId("a").withFormat("CSVWithNames"),
                LoadBody.stream(new ByteArrayInputStream(file.getBytes(UTF_8))));

        assertThat(tables.sql("SELECT DISTINCT v FROM {t}events ORDER BY v")).isEqualTo("2025-01-02\n2025-04-25");
    }

    @Test
    void aRowThatContradictsTheGivenFormIsRejected() {
        table("k String, v Date");
        LoadBody file = csv("a.csv", column(",", "01/02/2025 & 04/25/2025"));

        assertThat(rejection(into("events").withSetting("date_time_input_format", "best_effort"), file))
                .contains("line 3", "day first");
        assertThat(rejection(into("events").withLocale("en-GB"), file)).contains("line 3");
        assertThatThrownBy(() -> into("events").withLocale("german")).hasMessageContaining("de-DE");
    }

    @Test
    void aJsonNumberHasADecimalPointWhateverTheLocale() throws Exception {
        table("a Float64, b Float64");

        assertThat(rowsOf(into("events").withLocale("de-DE"), csv("a.json", "{\"a\":1.234,\"b\":\"1,234\"}")))
                .isEqualTo("(1.234,1.234)");
    }

    @Test
    void titlesNotesAndOtherSpellingsOfTheHeaderGiveTheCleanFilesRows() throws Exception {
        table("order_id UInt8, unit_price Nullable(UInt8), note String");
        String rows = "1,2,a\n3,,b\n";
        for (String file : List.of(
                "Orders of 5\" disks\n\norder_id,unit_price,note\n" + rows,
                "Orders,,\nnote,made by hand\nby,A,B\n\nOrder Id,Unit Price,NOTE\n" + rows,
                "sep=;\norderId;unitPrice;note\n" + rows.replace(',', ';'),
                "order_id, unit_price, note\n1, 2, \"a\"\n3, , b\n",
                "order_id,unit_price,note\n1,2,a\n\ufefforder_id,unit_price,note\n3,,b\n")) {
            assertThat(rowsOf(file)).as(file).isEqualTo("(1,2,'a'),(3,NULL,'b')");
        }
        LoadRequest skipping = into("events").withSetting("input_format_skip_unknown_fields", "1");
        assertThat(rowsOf(skipping, csv("a.csv", "Order Id,Unit Price,note,\"x\n9,9,z,y\"\n1,2,a,\n")))
                .isEqualTo("(1,2,'a')");
        assertThat(rowsOf(skipping, csv("a.json", "{\"orderId\":1,\"Unit Price\":2,\"note\":\"a\"}")))
                .isEqualTo("(1,2,'a')");
    }

    @Test
    void aHeaderOrATitleWithTwoReadingsIsRejected() {
        table("order_id UInt8, a_b Nullable(String), ab Nullable(String)");

        assertThat(rejection("oder_id,ab\n1,x"))
                .contains("did you mean 'order_id'")
                .doesNotContain("skip_unknown");
        assertThat(rejection("order_id,A B\n1,x")).contains("could be any of 'a_b', 'ab'");
        assertThat(rejection("7,y\norder_id,ab\n1,x")).contains("line 1 could be a row or a title");
        assertThat(rejection("order_id,Order Id\n1,1")).contains("for one column");
        table("name String");
        assertThat(rejection("name\nx\nname\n")).contains("line 3", "the header again");
    }

    @Test
    void aHeaderInTheMiddleIsNotARowOfTexts() throws Exception {
        table("a String, b String");

        assertThat(rowsOf("a,b\nx,y\na,b\na,c\n")).isEqualTo("('x','y'),('a','c')");
    }
}
