package io.github.clickhouselock.load.model;

import java.util.concurrent.TimeUnit;

/** A server's time in microseconds, and its uptime in seconds. */
public record ServerClock(long now, long uptime) {
    /** The uptime is in whole seconds, and is not read at the same instant as the time. */
    private static final long SLACK_SECONDS = 2;

    /** Also true if the clock was set, or the server was too young then for a restart to show. */
    public boolean mayHaveRestartedSince(ServerClock then) {
        long elapsed = TimeUnit.MICROSECONDS.toSeconds(now - then.now);
        return then.uptime <= 2 * SLACK_SECONDS || Math.abs(uptime - then.uptime - elapsed) > SLACK_SECONDS;
    }
}
