package io.github.clickhouselock.store;

import java.util.List;

/** What one round found. Times are nanoseconds on the loop's clock. */
public sealed interface RoundResult {
    /** The claim is the holder, and the store keeps it for at least its lease after {@code sentAt}. */
    record Granted(GrantedClaim claim, ClaimInfo info, List<String> deadPredecessors, long sentAt)
            implements RoundResult {
        /** Whether an earlier holder died, so that its work may be half done. */
        public boolean abandoned() {
            return !deadPredecessors.isEmpty();
        }
    }

    /** The request contradicts the claims ahead of it. */
    record Refused(String reason) implements RoundResult {}

    /** Others hold the lock or are ahead in line. */
    record Busy(List<ClaimInfo> ahead, long pause) implements RoundResult {}

    /** Undecided, so even a single try goes on. */
    record Settling(List<ClaimInfo> rivals, long pause) implements RoundResult {}
}
