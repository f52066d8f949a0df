package io.github.clickhouselock.load;

/** An operator's answer to a load that is in doubt. */
public enum Settlement {
    /** The undecided rows are not in the table: put them in. */
    PUBLISH,
    /** The undecided rows are in the table already: drop them, and finish the load. It also answers a load that asks whether to skip. */
    ALREADY_LOADED,
    /** Drop the kept rows, and let the id be loaded again. It is refused for an append of which a part is in. */
    DISCARD
}
