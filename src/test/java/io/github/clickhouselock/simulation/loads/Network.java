package io.github.clickhouselock.simulation.loads;

import java.util.Optional;
import java.util.function.Supplier;

/** What becomes of one node's statements. This one delivers each, once and at once. */
interface Network {
    Network RELIABLE = new Network() {};

    enum Write {
        PLAN,
        RENAME,
        MOVE,
        /** Recovery relies on the order of the moves, so only this one may do nothing, as a faulty server's once did. */
        LAST_MOVE,
        LEDGER,
        DROP
    }

    /** Something else may happen here, and the node may die. */
    default void step() {}

    default <T> T read(Supplier<T> query) {
        return query.get();
    }

    /** Empty if a reply came though the statement did nothing. */
    default <T> Optional<T> write(Write kind, Supplier<T> statement) {
        return Optional.of(statement.get());
    }

    default void afterTheGuardOfAPlan() {}

    /** Statements that are on their way may arrive in the middle of a listing. */
    default void deliverSome() {}
}
