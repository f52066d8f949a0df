package io.github.clickhouselock.faults;

/**
 * Something that a worker did with a key.
 *
 * @param at for a start, a time before {@code add} was called, since the process may pause after it; else a time after
 */
record KeyEvent(int worker, String key, Step step, long at) {
    enum Step {
        OFFERED,
        STARTED,
        WORKED,
        CONFIRMED,
        /** Its exchange succeeded, so that a broker would not send it again. */
        ACCEPTED
    }
}
