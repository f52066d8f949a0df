package io.github.clickhouselock.load.model;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The body is at fault. The message says where and why, and continues a sentence that names the load. */
public final class BadData extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final @Nullable String id;
    private final long row;
    private final String complaint;

    public BadData(String reason) {
        this(reason, null);
    }

    /** For one of the files of a replacement. */
    public BadData(String reason, @Nullable String id) {
        this(reason, id, 0, reason);
    }

    private BadData(String reason, @Nullable String id, long row, String complaint) {
        super(reason);
        this.id = id;
        this.row = row;
        this.complaint = complaint;
    }

    /** For the row with this number, counted from 1, which a user knows as {@code place}. */
    public static BadData at(long row, String place, String complaint) {
        return new BadData(place + ": " + complaint, null, row, complaint);
    }

    public String reason() {
        return String.valueOf(getMessage());
    }

    public Optional<String> id() {
        return Optional.ofNullable(id);
    }

    /** Zero if it is unknown. */
    public long row() {
        return row;
    }

    /** The reason without its place. */
    public String complaint() {
        return complaint;
    }
}
