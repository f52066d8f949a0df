package io.github.clickhouselock.store;

import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The mutations that carry one claim's guard. The server runs them later, and checks the guard for each part. */
public interface GuardedMutations {
    /**
     * What the servers show of them.
     *
     * @param finished at least those that an earlier look found unfinished
     * @param failure why one of the unfinished last failed, or empty. A false guard is not counted
     */
    record Progress(Set<String> unfinished, Set<String> finished, String failure) {}

    /** It also ends those of earlier holders, behind which they would wait for ever. */
    CompletableFuture<Progress> progress();

    /** Ends those that are unfinished. */
    CompletableFuture<Void> end();
}
