package io.github.clickhouselock.simulation;

/** A rule of a protocol, undone where its rows meet the simulated table. */
enum RemovedRule {
    NONE,
    /** A claim is verified without seeing its rivals' claims. */
    VERIFY,
    /** Expiry is judged by a clock that is read after the rows. */
    TIME_BEFORE_READ,
    /** Rows that end or precede a hold forget the slot's last token. */
    CARRY_TOKEN,
    /** A renewal that was acknowledged is believed. */
    READ_BACK,
    /** An update from a revision that was never read back compares only the revision. */
    COMPARE_CLAIMS,
    /** A joint update applies if any of its buckets is at the expected revision. */
    COMPARE_EVERY_BUCKET,
    /** An update applies whatever the revision. */
    COMPARE_AND_SET,
    /** A patch applies whatever has become of the claims that it rests on. */
    WATCH_CLAIMS,
    /** A patch fails, like an update, when another client has written the row since it was read. */
    PATCH_ANY_REVISION
}
