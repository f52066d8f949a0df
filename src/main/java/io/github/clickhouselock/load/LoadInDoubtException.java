package io.github.clickhouselock.load;

/** An operator must decide what becomes of a load. Its data is kept, and the message says what to run. */
public final class LoadInDoubtException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    LoadInDoubtException(String message) {
        super(message);
    }
}
