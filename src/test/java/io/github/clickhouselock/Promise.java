package io.github.clickhouselock;

/** The parts of the contract that {@code classic} cannot keep on Meltano's table. */
public enum Promise {
    TOKENS,
    FIFO,
    /** A dead holder is both reported by a cleanup and made known to the next holder; classic does whichever is first. */
    REPORT_AND_INHERIT,
    /** Shared holders, permits and fenced writes, as in {@link SharingContract}. */
    SHARING_AND_GUARDS;

    public boolean keptBy(Protocol protocol) {
        return protocol != Protocol.CLASSIC;
    }
}
