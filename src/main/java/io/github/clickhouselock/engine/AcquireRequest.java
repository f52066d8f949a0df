package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.ClaimSpec;

/**
 * A request for a lock. Times are nanoseconds.
 *
 * @param timeout for a single try, the bound on that try
 * @param holdAtMost zero for no limit
 */
public record AcquireRequest(ClaimSpec spec, long timeout, long holdAtLeast, long holdAtMost) {
    /** With no limit on the hold, for one that is to begin only when others have been granted too. */
    public AcquireRequest unlimited(long otherTimeout, boolean tryOnce) {
        return new AcquireRequest(
                new ClaimSpec(
                        spec.name(),
                        spec.id(),
                        spec.lease(),
                        spec.settle(),
                        spec.retryDelay(),
                        tryOnce,
                        spec.permits()),
                otherTimeout,
                0,
                0);
    }
}
