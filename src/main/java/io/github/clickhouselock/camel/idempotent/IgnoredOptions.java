package io.github.clickhouselock.camel.idempotent;

import org.apache.camel.component.file.FileEndpoint;
import org.apache.camel.component.file.GenericFileEndpoint;

/** Refuses a file consumer whose options Camel accepts and then ignores, so that nodes would not keep apart. */
final class IgnoredOptions {
    private IgnoredOptions() {}

    /** {@code sharesFilesInProgress} says that its {@code inProgressRepository} keeps nodes apart. */
    static void refuse(GenericFileEndpoint<?> endpoint, boolean sharesFilesInProgress) {
        String readLock = String.valueOf(endpoint.getReadLock());
        boolean hasIdempotentLock = readLock.startsWith("idempotent");
        if (hasIdempotentLock && endpoint instanceof FileEndpoint) {
            return;
        }
        boolean isIdempotent = endpoint.getIdempotent() != null ? endpoint.getIdempotent() : endpoint.isNoop();
        boolean keepsApart = isIdempotent || sharesFilesInProgress;

        if (readLock.startsWith("idempotent-")) {
            throw new IllegalArgumentException("Camel ignores readLock=" + readLock + " on " + endpoint
                    + ", so a file could be taken while it is written. Use idempotent=true with readLock="
                    + readLock.substring("idempotent-".length()));
        }
        if (!keepsApart) {
            throw new IllegalArgumentException("Camel ignores "
                    + (hasIdempotentLock ? "readLock=idempotent" : "the idempotentRepository") + " on " + endpoint
                    + ", so every node would take every file. Add idempotent=true");
        }
    }
}
