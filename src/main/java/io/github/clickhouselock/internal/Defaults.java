package io.github.clickhouselock.internal;

import java.time.Duration;

/** Every option's default, as users write it. They are constants so that Camel's and Spring's metadata can show them. */
public final class Defaults {
    public static final String TABLE = "camel_lock";
    public static final String PROTOCOL = "queue";
    public static final String REQUEST_TIMEOUT = "10s";
    public static final String TIMEOUT = "30s";
    public static final String LEASE = "5m";

    public static final String RETENTION = "30d";

    private Defaults() {}

    /** Reads one of the durations above that is less than a day. */
    public static Duration duration(String constant) {
        return Duration.parse("PT" + constant);
    }
}
