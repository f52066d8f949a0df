package io.github.clickhouselock.load;

import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.UploadSettings;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Which load this is, and how it is read. Immutable: each {@code with} method returns a changed copy. */
public final class LoadRequest {
    private static final int MOST_BAD_ROWS = 1_000_000;

    final String table;
    // Changed only before the copy is handed out.
    @Nullable
    String id;

    @Nullable
    String format;

    @Nullable
    Locale locale;

    Map<String, String> expressions = Map.of();
    int maxBadRows;
    LoadMode mode = LoadMode.APPEND;
    boolean strict = true;
    boolean ignoreViews;
    Map<String, String> settings = Map.of();
    Duration timeout = Defaults.duration(Defaults.TIMEOUT);
    Duration lease = Defaults.duration(Defaults.LEASE);
    LongConsumer progress = bytes -> {};

    private LoadRequest(String table) {
        this.table = table;
    }

    /** A load into {@code events}, which is in the lock table's database, or into {@code other_db.events}. */
    public static LoadRequest into(String table) {
        TargetNames.parse(table, "");
        return new LoadRequest(table);
    }

    /** What the ledger knows it by, in up to 1,024 bytes. By default a file's name; any other body needs one. */
    public LoadRequest withId(String id) {
        return with(copy -> copy.id = Limits.text("A load's id", id, 1024));
    }

    /** {@link LoadMode#APPEND} by default. */
    public LoadRequest withMode(LoadMode mode) {
        return with(copy -> copy.mode = mode);
    }

    /** A ClickHouse format, such as {@code CSVWithNames}. By default a file's extension tells it. */
    public LoadRequest withFormat(String format) {
        if (!format.strip().matches("[A-Za-z0-9]+")) {
            throw new IllegalArgumentException("The format " + Text.quote(format)
                    + " is not a ClickHouse format's name, such as CSVWithNames or JSONEachRow");
        }
        return with(copy -> copy.format = format.strip());
    }

    /** Whether to reject a value that ClickHouse would silently turn into another; true by default. */
    public LoadRequest withStrict(boolean strict) {
        return with(copy -> copy.strict = strict);
    }

    /** A language tag, such as {@code de-DE}, which settles the order of day and month and the marks in numbers. By default the rows must. */
    public LoadRequest withLocale(String languageTag) {
        // As $LANG has it, too.
        Locale found = Locale.forLanguageTag(
                languageTag.strip().replaceFirst("\\..*", "").replace('_', '-'));
        if (found.getLanguage().isEmpty()
                || !List.of(Locale.getAvailableLocales()).contains(found)) {
            throw new IllegalArgumentException("The locale " + Text.quote(languageTag)
                    + " is unknown; use a language tag such as de-DE, en-GB or en-US");
        }
        return with(copy -> copy.locale = found);
    }

    /** Fills a column from an SQL expression over the body's fields, which are text, and {@code _load_id}. */
    public LoadRequest withColumn(String name, String expression) {
        if (name.isBlank() || expression.isBlank()) {
            throw new IllegalArgumentException(
                    "The column " + Text.quote(name) + " needs a name and an expression, as in id=Bestellnr");
        }
        Map<String, String> more = new HashMap<>(expressions);
        more.put(name, expression);
        return with(copy -> copy.expressions = Map.copyOf(more));
    }

    /** How many rows with a bad value may be left out, and kept in the table of rejects; none by default, and 1,000,000 at most. */
    public LoadRequest withMaxBadRows(int maxBadRows) {
        if (maxBadRows < 0 || maxBadRows > MOST_BAD_ROWS) {
            throw new IllegalArgumentException(
                    "maxBadRows is " + maxBadRows + "; give it a number from 0 to " + MOST_BAD_ROWS);
        }
        return with(copy -> copy.maxBadRows = maxBadRows);
    }

    /** Whether to load although some materialized views cannot be kept in step; false by default. */
    public LoadRequest withIgnoreViews(boolean ignoreViews) {
        return with(copy -> copy.ignoreViews = ignoreViews);
    }

    /** Adds a ClickHouse setting for reading the body. One that the protocol depends on is refused. */
    public LoadRequest withSetting(String name, String value) {
        UploadSettings.requireFree(name, value);
        Map<String, String> more = new HashMap<>(settings);
        more.put(name, value);
        return with(copy -> copy.settings = Map.copyOf(more));
    }

    /** How long to wait for the table's lock; 30 seconds by default. The upload itself has no limit. */
    public LoadRequest withTimeout(Duration timeout) {
        LockRequest.of(table).withTimeout(timeout);
        return with(copy -> copy.timeout = timeout);
    }

    /** How long a node that dies while it publishes keeps the table's lock; 5 minutes by default. */
    public LoadRequest withLease(Duration lease) {
        LockRequest.of(table).withLease(lease);
        return with(copy -> copy.lease = lease);
    }

    /** Hears, on any thread, how many bytes of the body have been read so far. */
    public LoadRequest withProgress(LongConsumer progress) {
        return with(copy -> copy.progress = progress);
    }

    LoadOptions options() {
        return new LoadOptions(
                table,
                id,
                Mode.valueOf(mode.name()),
                format,
                locale,
                expressions,
                maxBadRows,
                strict,
                ignoreViews,
                settings,
                timeout,
                lease,
                progress);
    }

    private LoadRequest with(Consumer<LoadRequest> change) {
        LoadRequest copy = new LoadRequest(table);
        copy.id = id;
        copy.format = format;
        copy.mode = mode;
        copy.locale = locale;
        copy.expressions = expressions;
        copy.maxBadRows = maxBadRows;
        copy.strict = strict;
        copy.ignoreViews = ignoreViews;
        copy.settings = settings;
        copy.timeout = timeout;
        copy.lease = lease;
        copy.progress = progress;
        change.accept(copy);
        return copy;
    }
}
