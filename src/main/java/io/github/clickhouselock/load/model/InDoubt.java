package io.github.clickhouselock.load.model;

/** An operator must decide. The message says what to run. */
public final class InDoubt extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public InDoubt(String message) {
        super(message);
    }
}
