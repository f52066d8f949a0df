package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.store.choice.Candidate.Kind;
import java.util.List;
import java.util.Optional;

/** Which existing table deserves to grant. */
final class Ballot {
    /** From the weakest. */
    private enum Claim {
        NONE,
        EMPTY_QUEUE,
        KEEPER_TABLE,
        /** A job that runs once a week leaves no rows in the lock table. */
        STORED_DATA,
        RECENT_LOCKS
    }

    private Ballot() {}

    /** Empty if the table is new everywhere. Of equals, {@code own} wins. */
    static Optional<Choice> vote(Candidate own, List<Candidate> others, boolean sawAll, boolean wantsKeeper) {
        Candidate best = own;
        for (Candidate other : others) {
            if (claim(other).compareTo(claim(best)) > 0) {
                best = other;
            }
        }
        if (claim(best) == Claim.NONE || (wantsKeeper && claim(best) == Claim.EMPTY_QUEUE)) {
            return Optional.empty();
        }
        boolean isFirm = sawAll || best.isInUse();
        return Optional.of(best.table() == Kind.KEEPER ? Choice.keeper(isFirm) : Choice.queueOn(best, isFirm));
    }

    /** Whether no other server could change the vote. */
    static boolean isUnbeatable(Candidate own) {
        return claim(own) == Claim.RECENT_LOCKS;
    }

    private static Claim claim(Candidate server) {
        if (server.table() == Kind.NONE || server.table() == Kind.OTHER || server.isClosed()) {
            return Claim.NONE;
        }
        if (server.isInUse()) {
            return server.hasLocks() ? Claim.RECENT_LOCKS : Claim.STORED_DATA;
        }
        return server.table() == Kind.KEEPER ? Claim.KEEPER_TABLE : Claim.EMPTY_QUEUE;
    }
}
