package io.github.clickhouselock.faults;

/**
 * Something that a holder of the mutations' lock did or saw.
 *
 * @param subject the token of the holder whose mutation it is
 * @param at for {@code UNFINISHED}, a time before the observer asked for the lock; else a time after the event
 */
record MutationEvent(Step step, long observer, long subject, long at) {
    enum Step {
        /** The server acknowledged it. */
        ACCEPTED,
        /** And the lease was still valid after that. */
        ACCEPTED_IN_TIME,
        /** The observer found it unfinished as it entered. */
        UNFINISHED,
        /** It changed the table after the observer had entered. */
        APPLIED_LATE,
        /** Its holder released with no exception, and then found it applied. */
        APPLIED,
        /** The same, but it had not been applied. */
        NOT_APPLIED
    }
}
