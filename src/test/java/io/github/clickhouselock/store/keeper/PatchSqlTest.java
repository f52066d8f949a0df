package io.github.clickhouselock.store.keeper;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.keeper.BucketClaim.State;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.support.Fixture;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the real server makes of a patch, when the row is no longer the one that it was drafted on. */
class PatchSqlTest {
    private static final String NAME = "é|#@'";
    private static final long THEN = 1_000_000_000;
    private static final long LEASE = 5_000_000;
    private static final long REVISION = 70;

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    @BeforeEach
    void createTable() {
        db.client("a").check();
    }

    private static BucketClaim claim(String id, State state, long stamp, int permits) {
        return new BucketClaim(NAME, id, "a", state, stamp, LEASE, stamp, 0, permits);
    }

    private static BucketClaim waiter(String id, long since) {
        return claim(id, State.WAITING, since, 1);
    }

    private static Consumer<BucketDraft> asking(String id, int permits) {
        return draft -> draft.acquire(claim(id, State.HELD, 0, permits), claim(id, State.WAITING, 0, permits), true);
    }

    private static BucketPatch patch(int number, List<BucketClaim> seen, Consumer<BucketDraft> edit) {
        Bucket base = new Bucket(1, seen, THEN + 100);
        BucketDraft draft = new BucketDraft(base, true);
        edit.accept(draft);
        draft.refreshWaiters();
        return BucketPatch.of(number, base, draft);
    }

    private void store(int number, String locks) {
        db.server.query(
                "INSERT INTO " + db.qualified() + " VALUES (" + number + ", " + REVISION + ", '" + locks + "')");
    }

    private void store(int number, List<BucketClaim> items) {
        store(number, THEN + Bucket.encode(items));
    }

    private void send(BucketPatch... patches) {
        db.server.query(PatchSql.update(new TableName(db.database, db.table), List.of(patches)));
    }

    private List<BucketClaim> stored(int number) {
        String locks = db.server.query("SELECT locks FROM " + db.qualified() + " WHERE bucket = " + number);
        return Bucket.decode(0, locks, 0).items();
    }

    private void assertRefused(BucketPatch... patches) {
        assertThatThrownBy(() -> send(patches)).hasMessageContaining("FUNCTION_THROW_IF_VALUE_IS_NON_ZERO");
    }

    @ParameterizedTest
    @CsvSource({
        "1,0,1,HELD,true",
        "1,1,1,HELD,false",
        "1,1,1,COOLING,false",
        "1,1,0,HELD,false",
        "1,1,1,DEAD,true",
        "0,5,0,HELD,true",
        "0,1,1,HELD,false",
        "3,2,3,HELD,true",
        "3,3,3,HELD,false",
        "3,1,2,HELD,false"
    })
    void aWaiterEntersOnlyIfThoseWhoAreInsideByThenAdmitIt(
            int permits, int rivals, int theirPermits, State theirState, boolean enters) {
        BucketClaim mine = claim("mine", State.WAITING, THEN, permits);
        List<BucketClaim> row = new ArrayList<>(List.of(mine));
        IntStream.range(0, rivals).forEach(i -> row.add(claim("r" + i, theirState, THEN, theirPermits)));
        store(1, row);
        BucketPatch entry = patch(1, List.of(mine), asking("mine", permits));

        if (!enters) {
            assertRefused(entry);
            return;
        }
        send(entry);
        assertThat(stored(1).subList(0, rivals)).isEqualTo(row.subList(1, row.size()));
        BucketClaim held = stored(1).get(rivals);
        assertThat(held.state()).isEqualTo(State.HELD);
        assertThat(held.token()).isEqualTo((REVISION + 1) * GrantedClaim.TOKEN_ROOM);
        assertThat(held.stamp()).isEqualTo(held.since()).isGreaterThan(THEN);
    }

    @Test
    void aHolderThatLookedDeadIsTakenOverOnlyIfItHasNotBeenStampedSince() {
        long longAgo = THEN - 2 * LEASE;
        BucketClaim mine = waiter("mine", THEN);
        BucketPatch takeover = patch(1, List.of(claim("old", State.HELD, longAgo, 1), mine), asking("mine", 1));
        String stampedByTheRow = Bucket.encode(List.of(claim("old", State.HELD, 0, 1), mine));

        store(1, THEN + stampedByTheRow);
        assertRefused(takeover);
        store(1, List.of(claim("old", State.HELD, THEN, 1), mine));
        assertRefused(takeover);

        store(1, longAgo + stampedByTheRow);
        send(takeover);
        assertThat(stored(1)).extracting(BucketClaim::state).containsExactly(State.DEAD, State.HELD);
    }

    @Test
    void aWaiterThatLapsedTakesItsOldPlace() {
        List<BucketClaim> seen = List.of(waiter("first", THEN), waiter("third", THEN + 20));
        store(1, List.of(seen.get(0), seen.get(1), waiter("fourth", THEN + 30)));
        BucketClaim lapsed = waiter("second", THEN + 10).restamped(State.WAITING, LEASE);

        send(patch(1, seen, draft -> draft.acquire(claim("second", State.HELD, 0, 1), lapsed, true)));

        assertThat(stored(1)).extracting(BucketClaim::id).containsExactly("first", "second", "third", "fourth");
    }

    @Test
    void patchesOfSeveralRowsApplyAllOrNone() {
        BucketClaim holder = claim("leaving", State.HELD, THEN, 1);
        BucketPatch release =
                patch(1, List.of(holder), draft -> draft.end("leaving", new Ending.Released(0), List.of()));
        BucketPatch join = patch(2, List.of(), asking("coming", 1));
        store(1, List.of(holder));
        store(2, List.of(waiter("coming", THEN)));

        assertRefused(release, join);
        assertThat(stored(1)).containsExactly(holder);

        store(2, List.of(waiter("other", THEN)));
        send(release, join);
        assertThat(stored(1)).isEmpty();
        assertThat(stored(2)).extracting(BucketClaim::id).containsExactly("other", "coming");
    }

    @Test
    void aWaiterThatHasLookedIsStampedInItsPlace() {
        List<BucketClaim> row = List.of(claim("in", State.HELD, THEN, 1), waiter("a.+ 1", THEN), waiter("ax+ 1", THEN));
        store(1, row);

        send(patch(1, row, asking("a.+ 1", 1).andThen(asking("last", 1))));

        assertThat(stored(1)).extracting(BucketClaim::id).containsExactly("in", "a.+ 1", "ax+ 1", "last");
        assertThat(stored(1)).extracting(item -> item.stamp() > THEN).containsExactly(false, true, false, true);
        assertThat(stored(1).get(1).since()).isEqualTo(THEN);
    }

    @Test
    void anOwnerCalledZeroIsNoStamp() {
        BucketClaim mine = new BucketClaim(NAME, "mine", "0", State.WAITING, 0, LEASE, 0, 0, 1);
        store(1, List.of(mine));

        send(patch(1, List.of(mine.stampedAt(THEN)), asking("mine", 1)));

        assertThat(stored(1)).extracting(BucketClaim::state).containsExactly(State.HELD);
    }

    @Test
    void aReleaseEndsItsClaimHoweverItWasRenewedButNoLaterGrantOfItsId() {
        BucketPatch release = patch(
                1,
                List.of(claim("mine", State.HELD, THEN, 1)),
                draft -> draft.end("mine", new Ending.Released(0), List.of()));

        store(1, List.of(new BucketClaim(NAME, "mine", "a", State.HELD, THEN, LEASE, THEN, 16_384, 1)));
        assertRefused(release);

        store(1, List.of(claim("mine", State.HELD, THEN + 50, 1)));
        send(release);
        assertThat(stored(1)).isEmpty();
    }

    @Test
    void anotherNamesClaimThatHasJustLapsedIsLeftAloneAndAnOldOneIsTidied() {
        BucketClaim recent = new BucketClaim("other", "recent", "b", State.COOLING, THEN - LEASE, LEASE, 1, 1, 1);
        BucketClaim old = new BucketClaim("other", "old", "b", State.WAITING, THEN - 20 * LEASE, LEASE, 1, 0, 1);
        store(1, List.of(old));

        send(patch(1, List.of(recent, old), asking("mine", 1)));

        assertThat(stored(1)).extracting(BucketClaim::id).containsExactly("mine");
    }

    @Test
    void aWithdrawalThatSawNoClaimFailsIfThereIsOne() {
        store(1, List.of(claim("mine", State.HELD, THEN, 1)));

        assertRefused(patch(1, List.of(), draft -> draft.end("mine", new Ending.Withdrawn(), List.of())));
    }

    @Test
    void nobodyJoinsARowThatIsClosedOrHasFilledUp() {
        BucketPatch join = patch(1, List.of(), asking("mine", 1));

        store(1, "0|closed|moved");
        assertRefused(join);
        store(1, List.of(waiter("x".repeat(210_000), THEN)));
        assertRefused(join);
    }
}
