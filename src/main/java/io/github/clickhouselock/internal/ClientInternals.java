package io.github.clickhouselock.internal;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the adapters need of a client beyond its public methods. */
public interface ClientInternals {
    /** Throws {@link IllegalArgumentException} with the reason if the protocol has nothing but plain locks. */
    void requireMoreThanLocks(String feature);

    FinishedKeys finishedKeys();

    /** Creates the table of stored state if it is missing, and proves that it can be used. */
    void checkStateTable();

    /** Renews one of this client's leases, and replaces its stored lease with one that just outlasts {@code time}. */
    void renewFor(AutoCloseable lease, Duration time);

    /** The protocol's name in lower case. Empty until a protocol that was not set has been detected. */
    Optional<String> protocolInUse();

    /** Waits as closing this lease would, and keeps it open. It is lost if its guarded mutations do not finish. */
    void awaitMutations(AutoCloseable lease);

    static ClientInternals of(AutoCloseable client) {
        return requireNonNull(Access.ofClient).apply(client);
    }

    /** The client's class fills this in when it is loaded. */
    final class Access {
        private static volatile @Nullable Function<AutoCloseable, ClientInternals> ofClient;

        private Access() {}

        public static void provide(Function<AutoCloseable, ClientInternals> finder) {
            ofClient = finder;
        }
    }
}
