package io.github.clickhouselock.store.keeper;

import java.util.List;

/**
 * New claims for a row that must still be at {@code base}.
 *
 * @param believed whether {@code base} is what an earlier update wrote, and was never read back. Another client may
 *     then have written that revision instead, so the claims are compared too
 * @param encoded the new claims, as {@link Bucket#encode} writes them
 * @param needsTime whether the server must stamp them
 */
public record BucketUpdate(int number, Bucket base, boolean believed, String encoded, boolean needsTime)
        implements BucketWrite {
    static BucketUpdate of(int number, Bucket base, boolean believed, List<BucketClaim> claims) {
        return new BucketUpdate(number, base, believed, Bucket.encode(claims), BucketClaim.anyUnstamped(claims));
    }

    @Override
    public int bytes() {
        return encoded.length();
    }
}
