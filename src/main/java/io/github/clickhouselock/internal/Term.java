package io.github.clickhouselock.internal;

/** A term of a request, as each kind of user writes it. */
public enum Term {
    TIMEOUT("withTimeout", "timeout", "--timeout"),
    LEASE("withLease", "lease", "--lease"),
    SETTLE("withSettle", "settle", "settle"),
    RETRY_DELAY("withRetryDelay", "retryDelay", "the retry delay"),
    HOLD_AT_LEAST("withHoldAtLeast", "holdAtLeast", "--hold-at-least"),
    HOLD_AT_MOST("withHoldAtMost", "holdAtMost", "the longest hold"),
    LINGER("withLinger", "linger", "linger"),
    PERMITS("withPermits", "permits", "--permits"),
    SHARED("withMode(SHARED)", "mode=shared", "--shared"),
    OUTLIVES_HOLDER("withReleaseOnClose(false)", "releaseOnCompletion=false", "a hold that outlives its command");

    private final String inJava;
    private final String inUri;
    private final String onCommandLine;

    Term(String inJava, String inUri, String onCommandLine) {
        this.inJava = inJava;
        this.inUri = inUri;
        this.onCommandLine = onCommandLine;
    }

    public String inJava() {
        return inJava;
    }

    public String inUri() {
        return inUri;
    }

    public String onCommandLine() {
        return onCommandLine;
    }
}
