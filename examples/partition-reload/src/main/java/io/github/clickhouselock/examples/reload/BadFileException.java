package io.github.clickhouselock.examples.reload;

/** The file is at fault, so another attempt would fail in the same way. */
final class BadFileException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    BadFileException(String reason) {
        super(reason);
    }
}
