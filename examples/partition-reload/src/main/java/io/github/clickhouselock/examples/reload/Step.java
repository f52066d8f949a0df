package io.github.clickhouselock.examples.reload;

/** What a worker reports as it goes. */
enum Step {
    READY,
    ASKED,
    ENTERED,
    DROPPED,
    INSERTED,
    LEAVING,
    DONE,
    REAPED,
    FAILED
}
