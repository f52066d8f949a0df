package io.github.clickhouselock.internal;

import static java.util.Objects.requireNonNull;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the Camel layer needs of a client beyond its public methods. */
public interface ClientInternals {
    /** Throws {@link IllegalArgumentException} with the reason if the protocol has nothing but plain locks. */
    void requireMoreThanLocks(String feature);

    FinishedKeys finishedKeys();

    /** Creates the table of stored state if it is missing, and proves that it can be used. */
    void checkStateTable();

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
