package io.github.clickhouselock.store.keeper;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.keeper.BucketClaim.State;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BucketDraftTest {
    private static final long STAMP = 1_000_000;
    private static final long LEASE = 10_000_000;

    private static BucketClaim claim(String id, State state) {
        return new BucketClaim("sales", id, "owner", state, STAMP, LEASE, STAMP, 1, 1);
    }

    private static BucketDraft draft(long now, BucketClaim... claims) {
        return new BucketDraft(new Bucket(1, List.of(claims), now));
    }

    private static BucketDraft.Answer tryFor(BucketDraft draft) {
        return draft.acquire(claim("mine", State.HELD), claim("mine", State.WAITING), false);
    }

    @Test
    void aHolderIsTakenOverOnlyHalfASecondAfterItsExpiry() {
        BucketClaim holder = claim("holder", State.HELD);
        assertThat(tryFor(draft(STAMP + LEASE + 499_999, holder))).isInstanceOf(BucketDraft.Behind.class);
        assertThat(tryFor(draft(STAMP + LEASE + 500_000, holder)))
                .isEqualTo(new BucketDraft.Taken(List.of("holder"), 2 * GrantedClaim.TOKEN_ROOM));
    }

    @Test
    void onlyWaitersThatCameEarlierAreInTheWay() {
        BucketClaim mine = claim("mine", State.WAITING);
        BucketClaim other = claim("other", State.WAITING);
        assertThat(tryFor(draft(STAMP, other, mine))).isInstanceOf(BucketDraft.Behind.class);
        assertThat(tryFor(draft(STAMP, mine, other))).isInstanceOf(BucketDraft.Taken.class);
        assertThat(tryFor(draft(STAMP, mine, claim("other", State.HELD)))).isInstanceOf(BucketDraft.Behind.class);
    }

    @ParameterizedTest
    @EnumSource(value = State.class, mode = EnumSource.Mode.EXCLUDE, names = "HELD")
    void onlyAHolderIsRenewed(State state) {
        assertThat(draft(STAMP, claim("mine", state)).revokeGuard("mine")).isFalse();
    }

    @Test
    void endingAClaimThatHasNotLandedStillTakesARevision() {
        BucketDraft draft = draft(STAMP);
        draft.end("mine", new Ending.Withdrawn(), List.of());
        assertThat(draft.changed()).isTrue();
    }

    @Test
    void aFullBucketDropsDeadClaimsAndNeverALiveOne() {
        for (State state : List.of(State.HELD, State.DEAD)) {
            BucketClaim large =
                    new BucketClaim("x".repeat(Bucket.MAX_BYTES - 100), "large", "a", state, STAMP, LEASE, STAMP, 1, 1);
            assertThat(tryFor(draft(STAMP, large)))
                    .isInstanceOf(state == State.HELD ? BucketDraft.Full.class : BucketDraft.Taken.class);
        }
    }

    @Test
    void aRepeatedForceReleaseSparesTheNextHolder() {
        BucketClaim next = claim("next", State.HELD);
        BucketDraft draft = draft(STAMP, next);
        draft.force(Set.of("previous"));
        assertThat(draft.items()).containsExactly(next);
    }

    @Test
    void aWaiterThatALatePatchLeftDoesNotHideTheHolderOfItsId() {
        BucketDraft draft = draft(STAMP, claim("mine.ending", State.HELD), claim("mine", State.WAITING));

        draft.end(draft.currentId("mine"), new Ending.Released(0), List.of());

        assertThat(draft.items()).noneMatch(BucketClaim::blocks);
    }

    @Test
    void aWaiterThatALatePatchLeftNeitherCoolsNorDiesWithItsHold() {
        BucketClaim successor = claim("successor", State.HELD);
        BucketDraft draft = draft(STAMP, successor, claim("mine", State.WAITING));

        draft.end("mine", new Ending.Overstayed(1_000_000), List.of());

        assertThat(draft.items()).containsExactly(successor);
    }
}
