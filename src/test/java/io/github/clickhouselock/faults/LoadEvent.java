package io.github.clickhouselock.faults;

/** How one worker's attempt to load a numbered file ended. */
record LoadEvent(int file, Outcome outcome) {
    enum Outcome {
        LOADED,
        SKIPPED,
        FAILED,
        IN_DOUBT
    }

    boolean isAcknowledged() {
        return outcome == Outcome.LOADED || outcome == Outcome.SKIPPED;
    }
}
