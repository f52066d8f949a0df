package io.github.clickhouselock;

import static io.github.clickhouselock.internal.Limits.atMost;

import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.HoldIds;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.OptionException;
import io.github.clickhouselock.internal.Term;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Capabilities;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Sharing;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Which lock to take, and on what terms. Immutable: each {@code with} method returns a changed copy. */
public final class LockRequest {
    private static final Duration DEFAULT_TIMEOUT = Defaults.duration(Defaults.TIMEOUT);
    private static final Duration SHORTEST_CUT_LEASE = Duration.ofSeconds(3);
    private static final Duration DEFAULT_LEASE = Defaults.duration(Defaults.LEASE);

    private final String name;
    private final Terms terms;

    private LockRequest(String name, Terms terms) {
        this.name = name;
        this.terms = terms;
    }

    /** A request with the default terms. The name is exact text, of up to 1,024 bytes of UTF-8. */
    public static LockRequest of(String name) {
        return new LockRequest(Limits.name(name), new Terms());
    }

    /** The lock's full name. */
    public String name() {
        return name;
    }

    /** The same terms for the lock {@code name:key}. */
    public LockRequest withKey(String key) {
        return new LockRequest(Limits.name(name + ":" + Limits.text("A lock's key", key, 1024)), terms);
    }

    /** Exclusive by default. Not for {@code classic}. */
    public LockRequest withMode(LockMode mode) {
        return with(copy -> copy.mode = mode);
    }

    /** At most this many holders at once, from 1 (the default) to 1,000. Every client must ask for the same number. */
    public LockRequest withPermits(int permits) {
        if (permits < 1 || permits > Limits.MOST_PERMITS) {
            throw new OptionException(Term.PERMITS, " is " + permits + "; use 1 to " + Limits.MOST_PERMITS);
        }
        return with(copy -> copy.permits = permits);
    }

    /** Elapsed time allowed for acquiring; 30 seconds by default. Zero tries once. */
    public LockRequest withTimeout(Duration timeout) {
        return with(copy -> copy.timeout = Limits.time(Term.TIMEOUT, timeout));
    }

    LockRequest tryingOnceByDefault() {
        return terms.timeout == null ? withTimeout(Duration.ZERO) : this;
    }

    Duration timeout() {
        return terms.timeout != null ? terms.timeout : DEFAULT_TIMEOUT;
    }

    /** No longer than the hold can need, so that a holder that dies keeps nobody out for long after its limit. */
    private Duration storedLease(Protocol protocol) {
        if (terms.holdAtMost.isZero() || !terms.releaseOnClose) {
            return terms.lease;
        }
        Duration hold = Collections.max(List.of(terms.holdAtMost, terms.holdAtLeast));
        Duration withMargin =
                hold.plus(settle(protocol)).plusSeconds(1).dividedBy(9).multipliedBy(10);
        Duration enough = Collections.max(
                List.of(withMargin, SHORTEST_CUT_LEASE, settle(protocol).multipliedBy(3)));
        return Collections.min(List.of(terms.lease, enough.truncatedTo(ChronoUnit.MILLIS)));
    }

    /** The stored lease for a hold that has this long to go. */
    Duration leaseCovering(Duration hold, Protocol protocol) {
        return withLease(protocol.capabilities().longestLease())
                .withHoldAtLeast(Duration.ZERO)
                .withHoldAtMost(hold)
                .storedLease(protocol);
    }

    /** How long the lock outlives its last renewal; 5 minutes by default, and from 1 second to 24 hours. */
    public LockRequest withLease(Duration lease) {
        if (Limits.time(Term.LEASE, lease).compareTo(Limits.SHORTEST_LEASE) < 0) {
            throw new OptionException(Term.LEASE, " (" + Text.of(lease) + ") is too short to renew; use 1s or more");
        }
        return with(
                copy -> copy.lease = atMost(Term.LEASE, lease, Capabilities.LONGEST_LEASE, "the table's TTL allows"));
    }

    /** Least wait between insert and verify; zero by default, and 1 second under {@code classic}. */
    public LockRequest withSettle(Duration settle) {
        return with(copy -> copy.settle = Limits.time(Term.SETTLE, settle));
    }

    /** Pause between looks at a busy lock; adaptive by default, and 1 second under {@code classic}. */
    public LockRequest withRetryDelay(Duration retryDelay) {
        return with(copy -> copy.retryDelay = Limits.positive(Term.RETRY_DELAY, retryDelay));
    }

    /** Keeps the lock taken until this long after acquiring, without delaying {@link Lease#close}. */
    public LockRequest withHoldAtLeast(Duration holdAtLeast) {
        return with(copy -> copy.holdAtLeast = Limits.time(Term.HOLD_AT_LEAST, holdAtLeast));
    }

    /** Counts the lock as lost after this long. A longer lease is cut to little more than this. */
    public LockRequest withHoldAtMost(Duration holdAtMost) {
        return with(copy -> copy.holdAtMost = Limits.positive(Term.HOLD_AT_MOST, holdAtMost));
    }

    /**
     * Keeps the claim this long after {@link Lease#close}, up to 100 ms, so that this client's next request for the lock
     * needs no statement. A rival's single try finds the lock taken meanwhile. Zero by default. Not for {@code classic}.
     */
    public LockRequest withLinger(Duration linger) {
        return with(copy -> copy.linger =
                atMost(Term.LINGER, Limits.time(Term.LINGER, linger), AcquireRequest.TURN, "one client's turn"));
    }

    /**
     * When false, {@link Lease#close} only stops the renewal. The lock stays until {@link LockClient#release} names its
     * id, from any client, or until it is stale.
     */
    public LockRequest withReleaseOnClose(boolean releaseOnClose) {
        return with(copy -> copy.releaseOnClose = releaseOnClose);
    }

    /**
     * Checks the terms against each other and the protocol, as an acquire would.
     *
     * @throws IllegalArgumentException naming the option and the fix
     */
    public void validate(Protocol protocol) {
        if (terms.mode == LockMode.SHARED && terms.permits > 1) {
            throw new OptionException(
                    Term.SHARED, " has no limit on its holders, and ", Term.PERMITS, " sets one; use one of the two");
        }
        if (permits() != Sharing.EXCLUSIVE) {
            protocol.capabilities().require(terms.mode == LockMode.SHARED ? Term.SHARED : Term.PERMITS);
        }
        if (!terms.linger.isZero()) {
            protocol.capabilities().require(Term.LINGER);
            if (permits() != Sharing.EXCLUSIVE || !terms.releaseOnClose) {
                throw new OptionException(
                        Term.LINGER,
                        " passes a lock from one holder to the next, so it cannot go with ",
                        Term.SHARED,
                        ", ",
                        Term.PERMITS,
                        " or ",
                        Term.OUTLIVES_HOLDER,
                        "; remove one of them");
            }
        }
        Duration longest = protocol.capabilities().longestLease();
        atMost(Term.LEASE, terms.lease, longest, "the table's TTL allows");
        atMost(Term.HOLD_AT_LEAST, terms.holdAtLeast, longest, "the table's TTL allows");
        Duration settle = settle(protocol);
        if (settle.multipliedBy(3).compareTo(terms.lease) > 0) {
            throw new OptionException(
                    Term.LEASE,
                    " (" + Text.of(terms.lease) + ") is too short to renew after a" + " settle of " + Text.of(settle)
                            + "; make it at least three times the settle");
        }
        if (!timeout().isZero() && timeout().compareTo(settle) <= 0) {
            throw new OptionException(
                    Term.TIMEOUT,
                    " (" + Text.of(timeout()) + ") would end during the settle (" + Text.of(settle)
                            + "); raise it, or use 0 to try once");
        }
        if (!terms.releaseOnClose && !terms.holdAtLeast.isZero()) {
            throw new OptionException(
                    Term.HOLD_AT_LEAST,
                    " cannot apply to a lock that outlives its holder, as with ",
                    Term.OUTLIVES_HOLDER,
                    "; remove one of the two");
        }
    }

    AcquireRequest toAcquireRequest(String id, Protocol protocol, Duration requestTimeout) {
        validate(protocol);
        Duration retryDelay = terms.retryDelay != null ? terms.retryDelay : defaultPause(protocol);
        boolean tryOnce = timeout().isZero();
        return new AcquireRequest(
                new ClaimSpec(
                        name,
                        HoldIds.of(id, !terms.releaseOnClose),
                        storedLease(protocol).toNanos(),
                        settle(protocol).toNanos(),
                        retryDelay.toNanos(),
                        tryOnce,
                        permits()),
                (tryOnce ? requestTimeout.plus(settle(protocol)) : timeout()).toNanos(),
                terms.holdAtLeast.toNanos(),
                terms.holdAtMost.toNanos(),
                terms.linger.toNanos());
    }

    boolean releasesOnClose() {
        return terms.releaseOnClose;
    }

    int permits() {
        return terms.mode == LockMode.SHARED ? Sharing.SHARED : terms.permits;
    }

    private Duration settle(Protocol protocol) {
        return terms.settle != null ? terms.settle : defaultPause(protocol);
    }

    private static Duration defaultPause(Protocol protocol) {
        return protocol.capabilities().defaultPause();
    }

    private LockRequest with(Consumer<Terms> change) {
        Terms copy = terms.copy();
        change.accept(copy);
        return new LockRequest(name, copy);
    }

    /** Changed only before the request that holds it is made. */
    private static final class Terms {
        @Nullable
        Duration timeout;

        Duration lease = DEFAULT_LEASE;

        @Nullable
        Duration settle;

        @Nullable
        Duration retryDelay;

        Duration holdAtLeast = Duration.ZERO;
        Duration holdAtMost = Duration.ZERO;
        Duration linger = Duration.ZERO;
        boolean releaseOnClose = true;
        LockMode mode = LockMode.EXCLUSIVE;
        int permits = 1;

        Terms copy() {
            Terms copy = new Terms();
            copy.timeout = timeout;
            copy.lease = lease;
            copy.settle = settle;
            copy.retryDelay = retryDelay;
            copy.holdAtLeast = holdAtLeast;
            copy.holdAtMost = holdAtMost;
            copy.linger = linger;
            copy.releaseOnClose = releaseOnClose;
            copy.mode = mode;
            copy.permits = permits;
            return copy;
        }
    }
}
