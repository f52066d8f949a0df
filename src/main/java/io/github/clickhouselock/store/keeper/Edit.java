package io.github.clickhouselock.store.keeper;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One caller's change to a bucket, through all its tries. */
final class Edit<T> {
    final BucketEditor bucket;
    final CompletableFuture<BucketEditor.Edited<T>> done = new CompletableFuture<>();
    int tries = 1;

    private final Function<BucketDraft, T> change;
    private @Nullable T result;

    Edit(BucketEditor bucket, Function<BucketDraft, T> change) {
        this.bucket = bucket;
        this.change = change;
    }

    void applyTo(BucketDraft draft) {
        result = change.apply(draft);
    }

    void committedAs(Bucket written) {
        done.complete(new BucketEditor.Edited<>(requireNonNull(result), written));
    }
}
