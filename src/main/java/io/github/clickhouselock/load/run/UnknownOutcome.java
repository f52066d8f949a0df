package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.store.StoreException;

/** The load may have been committed, and then any node finishes it. After every other failure of an attempt, it was not. */
public final class UnknownOutcome extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final StoreException failure;

    UnknownOutcome(Load load, StoreException failure) {
        super(
                "The " + load.describe() + " may or may not be in, and trying it again is safe: "
                        + failure.getMessage(),
                failure);
        this.failure = failure;
    }

    public StoreException asFailure() {
        return new StoreException(
                String.valueOf(getMessage()), failure.retryable(), failure.code(), failure.getCause());
    }
}
