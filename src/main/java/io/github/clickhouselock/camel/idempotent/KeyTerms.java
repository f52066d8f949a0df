package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.keys.StoredKeys;
import java.time.Duration;

/**
 * The options in a repository's URI.
 *
 * @param timeout how long a message waits for its key, and how long a mark is retried
 */
public record KeyTerms(LockRequest request, Duration retention, Duration timeout) {
    String prefix() {
        return request.name() + ":";
    }

    String nameOf(String key) {
        return lockOf(key).name();
    }

    LockRequest lockOf(String key) {
        return request.withKey(StoredKeys.fitted(request.name(), key));
    }
}
