package io.github.clickhouselock.internal;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads a long list in pages, as its stream advances. */
public final class Pages {
    private Pages() {}

    /** A page with fewer than {@code size} items is the last. */
    public static <T> Stream<T> of(int size, Supplier<List<T>> first, Function<T, List<T>> after) {
        return Stream.iterate(
                        first.get(),
                        page -> !page.isEmpty(),
                        page -> page.size() < size ? List.of() : after.apply(page.get(size - 1)))
                .flatMap(List::stream);
    }
}
