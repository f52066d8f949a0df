package io.github.clickhouselock;

/** Whether holders of one lock may work side by side. */
public enum LockMode {
    /** Alone, or as one of a fixed number of {@link LockRequest#withPermits permits}. */
    EXCLUSIVE,
    /** Beside any number of other shared holders, and never beside an exclusive one. */
    SHARED
}
