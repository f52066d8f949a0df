package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Workspace;
import java.util.List;

/** Puts an attempt's bodies into a workspace. It needs no lock, and leaves the target untouched. */
public interface Stager {
    /** With every table that it may have made so far. */
    Workspace workspace();

    /**
     * Makes the tables, and fills them. The target's feed is the first.
     *
     * @param mayStartOver whether to read in a way that is faster, and throws {@link StartOver} unless all is plainly spelt
     */
    List<Feed> fill(boolean mayStartOver) throws InterruptedException;

    /** Once it is filled, those of a {@code Distributed} table, in the order of its shards. */
    default List<Share> shares() {
        return List.of();
    }

    /** Uploads the one body, and returns its first problems, whether or not a load may leave its bad rows out. */
    default List<String> check() throws InterruptedException {
        throw new UnsupportedOperationException();
    }

    /** The bodies must be read again, into another workspace. */
    final class StartOver extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    /** Bodies that were sent as one must be read each by itself. Nothing has been committed. */
    final class Apart extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }
}
