package io.github.clickhouselock.load.model;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The body is at fault. The message says where and why, and continues a sentence that names the load. */
public final class BadData extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final @Nullable String id;

    public BadData(String reason) {
        this(reason, null);
    }

    /** For one of the files of a replacement. */
    public BadData(String reason, @Nullable String id) {
        super(reason);
        this.id = id;
    }

    public String reason() {
        return String.valueOf(getMessage());
    }

    public Optional<String> id() {
        return Optional.ofNullable(id);
    }
}
