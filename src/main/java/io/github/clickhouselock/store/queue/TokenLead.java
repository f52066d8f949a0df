package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.table.TableShape;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps tokens ahead of the clock in a table that a migration filled from one with higher tokens. Rows cannot do that,
 * because they expire, so the lead is in the table's comment. Thread-safe.
 */
final class TokenLead {
    private static final String NOTE = "; token lead ";
    private static final Pattern LEAD = Pattern.compile(NOTE + "(\\d{1,18})");
    /** Clients of one server work out its time a little differently. */
    private static final long SPARE = TimeUnit.MINUTES.toMicros(1);

    /** The floor, less this JVM's own monotonic time. */
    private @Nullable Long origin;

    static long in(String comment) {
        Matcher lead = LEAD.matcher(comment);
        return lead.find() ? Long.parseLong(lead.group(1)) : 0;
    }

    /** For a table whose tokens must be this many microseconds ahead of its clock. */
    static String noteFor(long micros) {
        return micros > 0 ? NOTE + (micros + SPARE) : "";
    }

    /** No claim may have a lower token. Zero for a table without a lead. */
    synchronized long floor(Session session, TableShape table) throws SQLException {
        if (origin == null) {
            long lead = in(table.comment());
            origin = lead == 0 ? 0 : lead + session.serverTime() - System.nanoTime() / 1000;
        }
        return origin == 0 ? 0 : origin + System.nanoTime() / 1000;
    }
}
