package io.github.clickhouselock.store.table;

import java.util.List;
import java.util.Optional;

/** A protocol's tables, as a migration needs them. Every method may be called again after a crash. */
public interface Movable {
    /** About what one request to Keeper may carry, with room to spare. */
    int BYTES_PER_STATEMENT = 400_000;

    /** Why it grants nothing; empty if it is open. */
    Optional<String> closedNote();

    /** Whether no lock has been taken in it yet. */
    boolean isUnused();

    /** The names of some locks that are held. */
    List<String> held();

    /** Makes it fail the clients of every release, with this note for those that can read one. False if a lock is held. */
    boolean close(String note);

    /** The same for a new table. False if it has been used, also by the time that a late statement lands. */
    boolean closeIfUnused(String note);

    /** Undoes a {@link #close} that crashed before it could see that a lock is held. */
    default void reopenIfHalfClosed() {}

    /** Of a closed table: no token that it granted is higher. */
    long highestToken();

    /** Lets a closed, unused table grant locks, with tokens above this one. It keeps its {@link DeadClaims}. */
    void open(long highestToken);

    /** An SQL condition that fails unless it is closed, so that a late copy changes nothing once it is in use. */
    String whileClosed();

    /** A query for the {@code name} and {@code value} of each stored state. */
    String states();

    /** A query for the {@code name} and {@code expiry}, in microseconds, of each finished key. */
    String keys();

    /** Refuses the rows of another table's {@link #keys} if it has no room for them. */
    void requireRoomForKeys(String keys);

    /** They get the lowest token, so that any holder's write replaces them. */
    void takeStates(String states);

    void takeKeys(String keys);
}
