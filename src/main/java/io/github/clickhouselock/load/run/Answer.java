package io.github.clickhouselock.load.run;

/** An operator's answer to a load that is in doubt. */
public enum Answer {
    PUBLISH,
    ALREADY_LOADED,
    DISCARD
}
