package io.github.clickhouselock.load.read;

import com.github.luben.zstd.ZstdInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** A ClickHouse format, and the compression around it. */
public record Format(String name, Compression compression) {
    private static final int BUFFER = 64 * 1024;

    /** Known by a file's last extension. */
    public enum Compression {
        NONE,
        GZIP,
        ZSTD
    }

    /** The formats that strict reading can check. */
    enum Family {
        CSV,
        TSV,
        JSON,
        PARQUET,
        OTHER
    }

    /** {@code chosen} wins over the extension. */
    public static Format of(@Nullable String chosen, String fileName) {
        String lower = fileName.toLowerCase(Locale.ROOT);
        Compression compression =
                lower.endsWith(".gz") ? Compression.GZIP : lower.endsWith(".zst") ? Compression.ZSTD : Compression.NONE;
        return new Format(chosen != null ? chosen : byExtension(lower.replaceFirst("\\.(gz|zst)$", "")), compression);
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

    boolean hasHeader() {
        return name.toLowerCase(Locale.ROOT).endsWith("withnames");
    }

    InputStream unpack(InputStream body) throws IOException {
        return switch (compression) {
            case NONE -> body;
            case GZIP -> new GZIPInputStream(body, BUFFER);
            case ZSTD -> Zstd.unpack(body);
        };
    }

    /** A class of its own, because only newer JDBC drivers bring this library. */
    private static final class Zstd {
        static InputStream unpack(InputStream body) throws IOException {
            return new ZstdInputStream(body);
        }
    }
}
