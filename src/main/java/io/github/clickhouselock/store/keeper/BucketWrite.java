package io.github.clickhouselock.store.keeper;

/** A change to one row, which a statement can carry together with those of its kind to other rows. */
public sealed interface BucketWrite permits BucketUpdate, BucketPatch {
    int number();

    /** About how much it adds to a statement. */
    int bytes();
}
