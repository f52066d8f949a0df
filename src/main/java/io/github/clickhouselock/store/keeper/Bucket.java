package io.github.clickhouselock.store.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.store.StoreException;
import java.net.URLDecoder;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/**
 * One row of the table, format 1. {@code locks} is the update's server time, then {@code |v1}, then each {@link BucketClaim}
 * after a {@code |}, in order of arrival.
 *
 * @param now a server's time when it was read
 */
public record Bucket(long revision, List<BucketClaim> items, long now) {
    public static final int COUNT = 64;

    /** ClickHouse parses at most 256 KiB of a statement. */
    static final int MAX_BYTES = 200_000;

    /** In place of the format, in a table that a migration has closed. The reason follows. */
    static final String CLOSED = "closed";

    static final String FORMAT = "v1";

    public static int of(String name) {
        CRC32 hash = new CRC32();
        hash.update(name.getBytes(UTF_8));
        return (int) (hash.getValue() % COUNT);
    }

    public static Bucket decode(long revision, String locks, long now) {
        String[] parts = locks.split("\\|", -1);
        if (parts.length > 2 && parts[1].equals(CLOSED)) {
            throw StoreException.closed(URLDecoder.decode(parts[2], UTF_8));
        }
        if (parts.length < 2 || !parts[1].equals(FORMAT)) {
            throw StoreException.refused("The lock table holds a format that this release cannot read; upgrade it");
        }
        long stamp = Long.parseLong(parts[0]);
        return new Bucket(
                revision,
                Arrays.stream(parts)
                        .skip(2)
                        .map(text -> BucketClaim.decode(text).stampedAt(stamp))
                        .toList(),
                now);
    }

    /** All of {@code locks} after the time. */
    public static String encode(List<BucketClaim> items) {
        return items.stream().map(item -> "|" + item.encode()).collect(Collectors.joining("", "|" + FORMAT, ""));
    }

    Optional<BucketClaim> holder(String id) {
        return items.stream()
                .filter(item -> item.id().equals(id) && item.state() == BucketClaim.State.HELD)
                .findFirst();
    }

    /** The ids of a lock's dead claims that no holder has inherited. */
    Stream<String> unseenDead(String name) {
        return items.stream()
                .filter(item -> item.name().equals(name) && item.isUnseenDead())
                .map(BucketClaim::id);
    }

    List<String> recentlyDead(String name) {
        return items.stream()
                .filter(item -> item.isDead() && item.diedRecentlyAt(now) && item.standsFor(name))
                .map(BucketClaim::originalId)
                .toList();
    }
}
