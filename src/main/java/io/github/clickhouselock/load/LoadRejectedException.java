package io.github.clickhouselock.load;

/** The data is at fault, so trying again will not help. The table is as it was. */
public final class LoadRejectedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    LoadRejectedException(String message) {
        super(message);
    }
}
