package io.github.clickhouselock;

/** The lock was busy for the whole timeout. The message names the holder. */
public final class LockTimeoutException extends LockException {
    private static final long serialVersionUID = 1L;

    LockTimeoutException(String message) {
        super(message, null);
    }
}
