package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.Lease;
import org.apache.camel.Exchange;
import org.jspecify.annotations.Nullable;

/** A key that this node has in progress, and the work that it belongs to. */
record StartedKey(String key, Lease lease, Work work) {
    /** What a key was started for. Only that, or the application, may end the key. */
    interface Work {
        /** Whether Camel's call to end a key comes from this work. The exchange is null if the call has none. */
        boolean isEndedBy(@Nullable Exchange exchange);

        /** Whether it keeps a key that Camel removes, to give it back itself when it is really over. */
        default boolean givesBackLater(Caller caller) {
            return false;
        }

        default void finished(StartedKey entry) {}
    }

    /** Work of which nothing is known but its key. */
    static final Work ANYONE = exchange -> true;
}
