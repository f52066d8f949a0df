package io.github.clickhouselock;

/** The parts of the contract that {@code classic} cannot keep on Meltano's table. */
public enum Promise {
    TOKENS,
    FIFO,
    /** A dead holder is both reported by a cleanup and made known to the next holder; classic does whichever is first. */
    REPORT_AND_INHERIT;

    public boolean keptBy(Protocol protocol) {
        return protocol != Protocol.CLASSIC;
    }
}
