package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.store.table.Grantor;
import org.jspecify.annotations.Nullable;

/**
 * How a client is to keep its locks.
 *
 * @param grantor under {@code queue}, null if the server stands alone
 * @param wasElected whether a choice table stands behind it
 */
public record Verdict(boolean isKeeper, @Nullable Grantor grantor, boolean wasElected) {
    static Verdict unopposed(boolean isKeeper) {
        return new Verdict(isKeeper, null, false);
    }
}
