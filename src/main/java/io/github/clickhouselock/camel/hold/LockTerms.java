package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.LockRequest;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.camel.Exchange;
import org.jspecify.annotations.Nullable;

/**
 * On what terms an endpoint takes its lock.
 *
 * @param requests the locks that an exchange asks for, sorted by name
 * @param isGroup whether they come from {@code keys}, however many there are
 * @param synchronous null when the exchange's consumer decides
 */
public record LockTerms(
        LockSource source,
        Function<Exchange, List<LockRequest>> requests,
        boolean isGroup,
        LockMode mode,
        int permits,
        boolean skipWhenBusy,
        boolean outlivesExchange,
        @Nullable Boolean synchronous) {

    /** Whether a hold on these terms is good enough for a request on the others. */
    boolean satisfies(LockTerms asked) {
        return mode == LockMode.SHARED
                ? asked.mode == LockMode.SHARED
                : permits == asked.permits && (asked.mode == LockMode.EXCLUSIVE || permits == 1);
    }

    String sharing() {
        return permits > 1 ? "permits=" + permits : "mode=" + mode.name().toLowerCase(Locale.ROOT);
    }
}
