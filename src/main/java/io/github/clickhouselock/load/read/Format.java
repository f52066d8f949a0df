package io.github.clickhouselock.load.read;

import io.github.clickhouselock.load.model.BadData;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A ClickHouse format. */
record Format(String name) {
    /** The formats that strict reading can check. */
    enum Family {
        CSV,
        TSV,
        JSON,
        PARQUET,
        OTHER
    }

    /** {@code chosen} wins over the extension. */
    static Format of(@Nullable String chosen, String fileName) {
        return new Format(chosen != null ? chosen : byExtension(fileName.toLowerCase(Locale.ROOT)));
    }

    private static String byExtension(String fileName) {
        return switch (fileName.substring(Math.max(0, fileName.lastIndexOf('.')))) {
            case ".csv" -> "CSVWithNames";
            case ".tsv" -> "TSVWithNames";
            case ".json", ".jsonl", ".ndjson" -> "JSONEachRow";
            case ".parquet" -> "Parquet";
            default ->
                throw new BadData(
                        "its name does not tell its format. End it in .csv, .tsv, .json, .jsonl, .ndjson or .parquet, or set the format, such as to CSVWithNames");
        };
    }

    Family family() {
        return switch (name.toLowerCase(Locale.ROOT)) {
            case "csv", "csvwithnames" -> Family.CSV;
            case "tsv", "tsvwithnames", "tabseparated", "tabseparatedwithnames" -> Family.TSV;
            case "jsoneachrow", "jsonlines", "ndjson", "jsonl" -> Family.JSON;
            case "parquet" -> Family.PARQUET;
            default -> Family.OTHER;
        };
    }

    boolean hasCountableRows() {
        return family() != Family.PARQUET && family() != Family.OTHER;
    }

    boolean hasHeader() {
        return name.toLowerCase(Locale.ROOT).endsWith("withnames");
    }
}
