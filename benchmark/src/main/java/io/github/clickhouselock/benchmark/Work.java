package io.github.clickhouselock.benchmark;

import java.util.List;

/** One row of the comparison. {@code options} are added to our policy's URI. */
record Work(String id, String title, int clients, int inFlight, boolean freshNames, int holdMillis, String options) {
    static final List<Work> ALL = List.of(
            new Work("fresh256", "Fresh names, 256 in flight", 1, 256, true, 0, ""),
            new Work("four256", "The same from four clients", 4, 256, true, 0, ""),
            new Work("hot64", "One name, 64 in one client", 1, 64, false, 0, ""),
            new Work("linger", "One name, one thread, linger=20ms", 1, 1, false, 0, "&linger=20ms&synchronous=true"),
            new Work("fresh1", "Fresh names, one at a time", 1, 1, true, 0, ""),
            new Work("five", "Five clients, one name, 50 ms hold", 5, 1, false, 50, ""),
            new Work("crowd", "32 clients, one name, 50 ms hold", 32, 1, false, 50, ""));

    boolean isSynchronous() {
        return options.contains("synchronous=true");
    }
}
