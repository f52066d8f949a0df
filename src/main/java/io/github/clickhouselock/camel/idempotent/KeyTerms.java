package io.github.clickhouselock.camel.idempotent;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;

/**
 * The options in a repository's URI.
 *
 * @param timeout how long a message waits for its key, and how long a mark is retried
 */
public record KeyTerms(LockRequest request, Duration retention, Duration timeout) {
    private static final int NAME_BYTES = 1024;
    private static final int KEPT_OF_LONG_KEY = 100;

    String prefix() {
        return request.name() + ":";
    }

    String nameOf(String key) {
        return lockOf(key).name();
    }

    LockRequest lockOf(String key) {
        if ((prefix() + key).getBytes(UTF_8).length <= NAME_BYTES) {
            return request.withKey(key);
        }
        // A path may be longer than a lock's name.
        int kept = key.offsetByCodePoints(0, Math.min(KEPT_OF_LONG_KEY, key.codePointCount(0, key.length())));
        return request.withKey(key.substring(0, kept) + "#" + Text.sha256(key));
    }
}
