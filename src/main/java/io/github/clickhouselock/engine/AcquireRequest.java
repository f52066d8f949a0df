package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.ClaimSpec;
import java.time.Duration;

/**
 * A request for a lock. Times are nanoseconds.
 *
 * @param timeout for a single try, the bound on that try
 * @param holdAtMost zero for no limit
 * @param linger how long its claim is kept after the release, for this client's next request
 */
public record AcquireRequest(ClaimSpec spec, long timeout, long holdAtLeast, long holdAtMost, long linger) {
    /** How long requests in one client may pass a lock on before other clients get a turn. */
    public static final Duration TURN = Duration.ofMillis(100);

    public AcquireRequest(ClaimSpec spec, long timeout, long holdAtLeast, long holdAtMost) {
        this(spec, timeout, holdAtLeast, holdAtMost, 0);
    }
    /** With no limit on the hold, for one that is to begin only when others have been granted too. */
    public AcquireRequest unlimited(long otherTimeout, boolean tryOnce, long waitingSince) {
        return new AcquireRequest(
                new ClaimSpec(
                        spec.name(),
                        spec.id(),
                        spec.lease(),
                        spec.settle(),
                        spec.retryDelay(),
                        tryOnce,
                        spec.permits(),
                        waitingSince),
                otherTimeout,
                0,
                0,
                linger);
    }
}
