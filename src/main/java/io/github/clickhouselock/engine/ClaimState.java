package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.StateStore;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The stored state as the holders of one claim have left it. A handoff writes nothing by which a lagging server could
 * be found out, so the next holder takes the state from here. Thread-safe.
 */
public final class ClaimState {
    private StateStore.@Nullable Version confirmed;
    private StateStore.@Nullable Version unconfirmed;

    ClaimState() {}

    /** The last write that was read back. It {@code isFinal} unless a later one may still land. */
    public record Known(StateStore.Version version, boolean isFinal) {}

    public synchronized Optional<Known> known() {
        return Optional.ofNullable(confirmed).map(version -> new Known(version, unconfirmed == null));
    }

    /** False if the write must not be sent, because the next holder may have looked here already. */
    public synchronized boolean announce(Hold writer, StateStore.Version version) {
        if (!writer.isOpen()) {
            return false;
        }
        unconfirmed = version;
        return true;
    }

    public synchronized void confirm(StateStore.Version version) {
        if (version.equals(unconfirmed)) {
            confirmed = version;
            unconfirmed = null;
        }
    }
}
