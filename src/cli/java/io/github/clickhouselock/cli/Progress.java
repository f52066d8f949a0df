package io.github.clickhouselock.cli;

import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** Shows on a terminal how far a long upload has come. */
final class Progress implements LongConsumer, AutoCloseable {
    private static final long QUIET = TimeUnit.SECONDS.toNanos(1);
    private static final long INTERVAL = TimeUnit.MILLISECONDS.toNanos(200);
    private static final double MEGABYTE = 1e6;

    private final String name;
    private final long size;
    private final boolean isWatched = Terminal.isWatched();
    private long nextAt = System.nanoTime() + QUIET;
    private boolean shown;

    /** {@code size} is zero if it is unknown. */
    Progress(String name, long size) {
        this.name = name;
        this.size = size;
    }

    @Override
    public synchronized void accept(long bytes) {
        if (isWatched && System.nanoTime() - nextAt > 0) {
            nextAt = System.nanoTime() + INTERVAL;
            shown = true;
            Terminal.status(String.format(
                    Locale.ROOT,
                    "%s: %.1f MB sent%s",
                    name,
                    (double) bytes / MEGABYTE,
                    size > 0 ? ", " + 100 * bytes / size + "%" : ""));
        }
    }

    @Override
    public synchronized void close() {
        if (shown) {
            Terminal.status("");
        }
    }
}
