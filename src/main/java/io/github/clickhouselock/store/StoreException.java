package io.github.clickhouselock.store;

import io.github.clickhouselock.internal.Text;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** ClickHouse failed, refused or did not answer. The message names the cause and, where there is one, the fix. */
public final class StoreException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final boolean retryable;
    private final int code;

    public StoreException(String message, boolean retryable, int code, @Nullable Throwable cause) {
        super(message, cause);
        this.retryable = retryable;
        this.code = code;
    }

    /** A failure that may pass. A write that fails this way may still have been applied. */
    public static StoreException unavailable(String message) {
        return new StoreException(message, true, 0, null);
    }

    public static StoreException tooSlow() {
        return unavailable("ClickHouse took over half the lease to confirm a claim; raise lease, or check its load");
    }

    /** A failure that lasts until someone changes something. */
    public static StoreException refused(String message) {
        return new StoreException(message, false, 0, null);
    }

    /** A migration has left this note on the lock table. */
    public static StoreException closed(String note) {
        return refused("The lock table grants no locks. " + Text.oneLine(note));
    }

    /** The failure behind a future's exception. */
    public static StoreException of(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        return cause instanceof StoreException known
                ? known
                : new StoreException("The lock client failed with " + cause, false, 0, cause);
    }

    public boolean retryable() {
        return retryable;
    }

    /** ClickHouse's error code, or zero. */
    public int code() {
        return code;
    }
}
