package io.github.clickhouselock.examples.reload;

import java.io.IOException;
import java.nio.file.Path;
import java.time.YearMonth;
import java.time.format.DateTimeParseException;

/** The destination: a table with one partition a month, which readers see either before a load or after it. */
final class WeatherTable {
    // Nullable, and refused as NULL, because ClickHouse would otherwise load a missing value as zero.
    private static final String STAGE = """
            INSERT INTO %s SELECT * FROM input('date Nullable(Date), precipitation Nullable(Decimal(5, 1)),
                temp_max Nullable(Float32), temp_min Nullable(Float32), wind Nullable(Float32), weather Nullable(String)')
            WHERE %s
            SETTINGS insert_null_as_default = 0, input_format_skip_unknown_fields = 0,
                input_format_csv_skip_trailing_empty_lines = 1
            FORMAT CSVWithNames""";

    private final ClickHouseHttp clickHouse;

    WeatherTable(ClickHouseHttp clickHouse) {
        this.clickHouse = clickHouse;
    }

    static int partitionOf(String month) {
        try {
            YearMonth parsed = YearMonth.parse(month);
            return parsed.getYear() * 100 + parsed.getMonthValue();
        } catch (DateTimeParseException e) {
            throw new BadFileException("Name the file after its month, as in 2012-01.csv or 2012-01.late.csv");
        }
    }

    void create() throws IOException, InterruptedException {
        clickHouse.run("""
                CREATE TABLE weather (
                    date Date, precipitation Decimal(5, 1), temp_max Float32, temp_min Float32, wind Float32,
                    weather String)
                ENGINE = MergeTree PARTITION BY toYYYYMM(date) ORDER BY date""");
    }

    /** The token gives each attempt its own staging table, which a holder that lost the lock cannot disturb. */
    void replace(int month, Path csv, long token, String guard) throws IOException, InterruptedException {
        String staging = stagingPrefix(month) + token;
        try {
            clickHouse.run("CREATE TABLE " + staging + " AS weather");
            clickHouse.upload(STAGE.formatted(staging, guard), csv);
            requireOnly(month, staging);
            clickHouse.run("ALTER TABLE weather REPLACE PARTITION tuple((SELECT toUInt32(%s) WHERE %s)) FROM %s"
                    .formatted(month, guard, staging));
        } finally {
            clickHouse.run("DROP TABLE IF EXISTS " + staging);
        }
    }

    /** Drops what crashed attempts left. Earlier holders have lower tokens, so this never drops a successor's table. */
    void dropStagingBefore(int month, long token) throws IOException, InterruptedException {
        String prefix = stagingPrefix(month);
        String tables = clickHouse.run("SHOW TABLES LIKE '" + prefix + "%'");
        for (String staging : tables.lines().toList()) {
            if (Long.parseLong(staging.substring(prefix.length())) < token) {
                clickHouse.run("DROP TABLE IF EXISTS " + staging);
            }
        }
    }

    // The swap would leave out the rows of other months, and an empty file would erase the month.
    private void requireOnly(int month, String staging) throws IOException, InterruptedException {
        String months = clickHouse.run("SELECT arraySort(groupUniqArray(toYYYYMM(date))) FROM " + staging);
        if (!months.equals("[" + month + "]")) {
            throw new BadFileException("Expected rows of the month " + month + " only, but found the months " + months);
        }
    }

    private static String stagingPrefix(int month) {
        return "weather_staging_" + month + "_";
    }
}
