package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.ClaimSpec;

/**
 * A request for a lock. Times are nanoseconds.
 *
 * @param timeout for a single try, the bound on that try
 * @param holdAtMost zero for no limit
 */
public record AcquireRequest(ClaimSpec spec, long timeout, long holdAtLeast, long holdAtMost) {}
