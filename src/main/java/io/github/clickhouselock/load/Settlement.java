package io.github.clickhouselock.load;

/** An operator's answer to a load that is in doubt. */
public enum Settlement {
    /** The kept rows are not in the table: put them in. */
    PUBLISH,
    /** The kept rows are in the table already: drop them, and count the load as done. */
    ALREADY_LOADED,
    /** Drop the kept rows, and let the id be loaded again. It is refused for an append of which a part is in. */
    DISCARD
}
