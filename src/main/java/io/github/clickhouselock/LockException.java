package io.github.clickhouselock;

import org.jspecify.annotations.Nullable;

/** A lock could not be taken or kept. Each subclass is one outcome, and they are never confused. */
public abstract class LockException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    LockException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
