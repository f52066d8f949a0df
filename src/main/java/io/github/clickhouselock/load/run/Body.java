package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.store.StoreException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;

/** One file, stream or query of an attempt. */
public interface Body {
    /** Its id, and then the longer ends of its path, under which a route that reads subfolders may have loaded it. */
    List<String> ids();

    static List<String> idsOf(List<? extends Body> bodies) {
        return bodies.stream().flatMap(body -> body.ids().stream()).toList();
    }

    default String id() {
        return ids().get(0);
    }

    boolean canBeReadAgain();

    boolean isQuery();

    /** Reads it without uploading it. */
    void read();

    /** Once it has been read or uploaded. */
    String digest();

    long bytes();

    /** Empty until it has been uploaded. */
    Optional<Tally> tally();

    /** Throws if it has changed since it was read. A file that is skipped may be gone, since the node that loaded it moves it away. */
    void requireUnchanged(boolean mayBeGone);

    /** Also true if it is gone. */
    default boolean hasChanged() {
        try {
            requireUnchanged(false);
            return false;
        } catch (StoreException | UncheckedIOException changed) {
            return true;
        }
    }
}
