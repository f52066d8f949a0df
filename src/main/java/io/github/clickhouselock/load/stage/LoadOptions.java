package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.read.Reading;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Which load this is, how it is read, and on what terms it takes its locks. */
public record LoadOptions(
        String table,
        @Nullable String id,
        Mode mode,
        @Nullable String format,
        @Nullable Locale locale,
        Map<String, String> expressions,
        int maxBadRows,
        boolean strict,
        boolean ignoreViews,
        Map<String, String> settings,
        Duration timeout,
        Duration lease,
        LongConsumer progress) {
    @SuppressWarnings("UnnecessaryLambda") // Options are compared, so it must be one object.
    private static final LongConsumer UNWATCHED = bytes -> {};

    /** Loads whose options are equal but for these can share a commit. */
    public LoadOptions apartFromItsBody() {
        return new LoadOptions(
                table,
                null,
                mode,
                format,
                locale,
                expressions,
                maxBadRows,
                strict,
                ignoreViews,
                settings,
                timeout,
                lease,
                UNWATCHED);
    }

    Reading reading(TargetGraph graph, String loadId) {
        return new Reading(graph.columns(), strict, settings, locale, expressions, loadId);
    }

    /** For a load whose values ClickHouse reads by itself, as {@code reason} says. */
    public void requireNoRules(String reason) {
        if (locale != null || !expressions.isEmpty() || maxBadRows > 0) {
            throw new IllegalArgumentException(
                    reason
                            + " leaves the values to ClickHouse, so locale, column.<name> and maxBadRows cannot apply; remove them. They need strict reading of CSV, TSV, JSONEachRow, Parquet or a query");
        }
    }
}
