package io.github.clickhouselock;

import io.github.clickhouselock.store.StoreException;

/** ClickHouse failed, refused or did not answer, so nothing is known about the lock. */
public final class LockStoreException extends LockException {
    private static final long serialVersionUID = 1L;

    private final boolean retryable;

    LockStoreException(StoreException cause) {
        super(String.valueOf(cause.getMessage()), cause.getCause());
        retryable = cause.retryable();
    }

    /** False when it will last until someone changes something, such as a wrong password or table. */
    public boolean isRetryable() {
        return retryable;
    }
}
