package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import org.jspecify.annotations.Nullable;

/** The guard header. It is rendered when read, because a holder that uses its guard must release through ClickHouse. */
final class GuardText implements CharSequence {
    private final Lease lease;
    private volatile @Nullable String text;

    GuardText(Lease lease) {
        this.lease = lease;
    }

    @Override
    public String toString() {
        if (text == null) {
            text = lease.guard();
        }
        return text;
    }

    @Override
    public int length() {
        return toString().length();
    }

    @Override
    public char charAt(int index) {
        return toString().charAt(index);
    }

    @Override
    public CharSequence subSequence(int start, int end) {
        return toString().substring(start, end);
    }
}
