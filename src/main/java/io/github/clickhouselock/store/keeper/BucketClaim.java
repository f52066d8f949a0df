package io.github.clickhouselock.store.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.GrantedClaim;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * One claim in a bucket, and its stored form. Times are microseconds by a server's clock.
 *
 * @param stamp when it was last written; zero until the server has stamped the update that carries it
 * @param since when it began to hold or wait; zero like {@code stamp}
 */
public record BucketClaim(
        String name,
        String id,
        String owner,
        State state,
        long stamp,
        long lease,
        long since,
        long token,
        int permits) {
    /** Servers' clocks may differ by this much, so a holder is taken over only this long after its expiry. */
    static final long SKEW = TimeUnit.MILLISECONDS.toMicros(500);

    private static final String TRACE = ".trace";

    /** A dead claim stays until it has been both reported by a cleanup and inherited by a holder. */
    public enum State {
        HELD,
        COOLING,
        WAITING,
        DEAD,
        REPORTED,
        INHERITED
    }

    /** Whether an update of these items must take the server's time, and be read back to learn it. */
    static boolean anyUnstamped(List<BucketClaim> items) {
        return items.stream().anyMatch(item -> item.stamp == 0);
    }

    long expiresAt() {
        return stamp + lease;
    }

    boolean hasLapsedAt(long now) {
        return stamp != 0 && expiresAt() + (state == State.HELD ? SKEW : 0) <= now;
    }

    boolean blocks() {
        return state == State.HELD || state == State.COOLING;
    }

    boolean isDead() {
        return !blocks() && state != State.WAITING;
    }

    boolean isUnseenDead() {
        return state == State.DEAD || state == State.REPORTED;
    }

    /** Whether the write that carries it grants it. */
    public boolean isEntering() {
        return state == State.HELD && since == 0;
    }

    BucketClaim as(State next) {
        return new BucketClaim(name, id, owner, next, stamp, lease, since, token, permits);
    }

    /** What is left of a dead claim for {@link GrantedClaim#recentlyDead}. No release lists it or inherits it. */
    BucketClaim trace() {
        return new BucketClaim(traceName(name), id + TRACE, "", State.REPORTED, stamp, lease, since, token, permits);
    }

    boolean isTrace() {
        return id.endsWith(TRACE);
    }

    /** Whether it is a claim on this lock, or the trace of one. */
    boolean standsFor(String lock) {
        return name.equals(isTrace() ? traceName(lock) : lock);
    }

    String originalId() {
        return isTrace() ? id.substring(0, id.length() - TRACE.length()) : id;
    }

    private static String traceName(String lock) {
        return Text.sha256(lock) + TRACE;
    }

    boolean diedRecentlyAt(long now) {
        return expiresAt() > now - GrantedClaim.RECENTLY;
    }

    BucketClaim withId(String other) {
        return new BucketClaim(name, other, owner, state, stamp, lease, since, token, permits);
    }

    BucketClaim restamped(State next, long nextLease) {
        return new BucketClaim(name, id, owner, next, 0, nextLease, since, token, permits);
    }

    BucketClaim stampedAt(long time) {
        return new BucketClaim(
                name, id, owner, state, stamp == 0 ? time : stamp, lease, since == 0 ? time : since, token, permits);
    }

    ClaimInfo toInfo() {
        ClaimInfo.State shown = isDead() ? ClaimInfo.State.STALE : ClaimInfo.State.valueOf(state.name());
        return new ClaimInfo(name, id, owner, shown, since, expiresAt(), token);
    }

    String encode() {
        return encode("0", Long.toString(token));
    }

    /** {@code unstamped} stands for each time that the server has yet to set. */
    String encode(String unstamped, String tokenText) {
        return escape(name) + "," + escape(id) + "," + escape(owner) + "," + state + ","
                + (stamp == 0 ? unstamped : stamp) + "," + lease + "," + (since == 0 ? unstamped : since) + ","
                + tokenText + "," + permits;
    }

    /** With its numbers at their longest, so that stamping it later needs no more room. */
    int size() {
        return escape(name + id + owner).length() + 90;
    }

    static BucketClaim decode(String text) {
        String[] fields = text.split(",", -1);
        return new BucketClaim(
                URLDecoder.decode(fields[0], UTF_8),
                URLDecoder.decode(fields[1], UTF_8),
                URLDecoder.decode(fields[2], UTF_8),
                State.valueOf(fields[3]),
                Long.parseLong(fields[4]),
                Long.parseLong(fields[5]),
                Long.parseLong(fields[6]),
                Long.parseLong(fields[7]),
                Integer.parseInt(fields[8]));
    }

    /** Leaves only characters that an SQL literal and a Keeper path take as they are. */
    static String escape(String text) {
        return URLEncoder.encode(text, UTF_8).replace("*", "%2A");
    }
}
