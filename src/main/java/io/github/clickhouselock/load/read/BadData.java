package io.github.clickhouselock.load.read;

/** The body is at fault. The message says where and why, and continues a sentence that names the load. */
public final class BadData extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public BadData(String reason) {
        super(reason);
    }
}
