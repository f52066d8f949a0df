package io.github.clickhouselock;

import io.github.clickhouselock.internal.Text;

/** The lease ended while the work ran. Someone else may hold the lock, and the work may be half done. */
public final class LockLostException extends LockException {
    private static final long serialVersionUID = 1L;

    LockLostException(String name, String reason) {
        super("Lock " + Text.quote(name) + " was lost: " + reason, null);
    }
}
