package io.github.clickhouselock.examples.reload;

import java.time.Instant;

/** One line of a worker's output. Workers share a machine, so their clocks order the events. */
record Event(Instant at, String worker, Step step, String text) {

    static Event parse(String line) {
        String[] parts = line.split(" ", 4);
        return new Event(Instant.parse(parts[0]), parts[1], Step.valueOf(parts[2]), parts[3]);
    }

    String toLine() {
        return at + " " + worker + " " + step + " " + text.replace('\n', ' ');
    }
}
