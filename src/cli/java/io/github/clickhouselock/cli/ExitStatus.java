package io.github.clickhouselock.cli;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.load.LoadInDoubtException;
import io.github.clickhouselock.load.LoadRejectedException;
import java.io.UncheckedIOException;
import java.util.Optional;

/** The tool's own exit statuses. Those from 65 on follow {@code sysexits.h} and the shell. */
final class ExitStatus {
    static final int USAGE = 2;
    static final int REJECTED = 65;
    static final int UNREADABLE = 66;
    static final int CLICKHOUSE_FAILED = 69;
    static final int IN_DOUBT = 70;
    static final int BUSY = 75;
    static final int LOST = 76;
    static final int CANNOT_RUN = 126;
    static final int NOT_FOUND = 127;
    static final int BEFORE_SIGNALS = 128;

    private static final int LAST_SIGNAL = 64;

    private ExitStatus() {}

    /** Java, like a shell, reports a death by signal n as 128 + n. */
    static boolean meansSignal(int status) {
        return status > BEFORE_SIGNALS && status <= BEFORE_SIGNALS + LAST_SIGNAL;
    }

    static Optional<Integer> of(Exception failure) {
        if (failure instanceof LockTimeoutException) {
            return Optional.of(BUSY);
        }
        if (failure instanceof LoadRejectedException) {
            return Optional.of(REJECTED);
        }
        if (failure instanceof UncheckedIOException) {
            return Optional.of(UNREADABLE);
        }
        if (failure instanceof LoadInDoubtException) {
            return Optional.of(IN_DOUBT);
        }
        if (failure instanceof LockLostException) {
            return Optional.of(LOST);
        }
        if (failure instanceof LockStoreException) {
            return Optional.of(CLICKHOUSE_FAILED);
        }
        return (failure instanceof IllegalArgumentException || failure instanceof UnsupportedOperationException)
                ? Optional.of(USAGE)
                : Optional.empty();
    }
}
