package io.github.clickhouselock.load;

import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Which load this is, and how it is read. Immutable: each {@code with} method returns a changed copy. */
public final class LoadRequest {
    final String table;
    // Changed only before the copy is handed out.
    @Nullable
    String id;

    @Nullable
    String format;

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
        Targets.parse(table, "");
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

    LockRequest lock(String name) {
        return LockRequest.of(name).withTimeout(timeout).withLease(lease);
    }

    private LoadRequest with(Consumer<LoadRequest> change) {
        LoadRequest copy = new LoadRequest(table);
        copy.id = id;
        copy.format = format;
        copy.mode = mode;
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
