package io.github.clickhouselock.support;

import io.github.clickhouselock.store.keeper.Bucket;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Lock names that share a row under {@code keeper}. */
public final class Names {
    private Names() {}

    /** Endless: each is the prefix and a number. */
    public static Stream<String> inBucket(int bucket, String prefix) {
        return IntStream.iterate(0, i -> i + 1).mapToObj(i -> prefix + i).filter(name -> Bucket.of(name) == bucket);
    }

    public static String neighbourOf(String name, String prefix) {
        return inBucket(Bucket.of(name), prefix).findFirst().orElseThrow();
    }
}
