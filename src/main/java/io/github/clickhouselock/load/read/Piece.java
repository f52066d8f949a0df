package io.github.clickhouselock.load.read;

import java.io.ByteArrayOutputStream;
import java.util.Optional;

/** The rows of a small body, counted and ready to be sent behind those of another. */
public record Piece(Dialect dialect, ByteArrayOutputStream text, int rows) {
    public static final int MOST_BYTES = 1024 * 1024;

    /** Empty if the body is too large, or has a format whose rows cannot be counted here. */
    public static Optional<Piece> of(Unpacked body, Reading reading) {
        if (!body.format().hasCountableRows()) {
            return Optional.empty();
        }
        try (Upload upload = Upload.ofText(body, reading)) {
            byte[] rest = upload.rest(MOST_BYTES + 1);
            if (upload.isEmpty() || rest.length > MOST_BYTES) {
                return Optional.empty();
            }
            var text = new ByteArrayOutputStream(rest.length + 1);
            return Optional.of(new Piece(upload.dialect(), text, upload.copyRows(rest, text)));
        }
    }
}
