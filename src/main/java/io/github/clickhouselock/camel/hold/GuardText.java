package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The guard header. It is rendered when read, because a holder that uses its guard must release through ClickHouse. */
final class GuardText implements CharSequence, Serializable {
    private static final long serialVersionUID = 1L;
    private final transient List<Lease> leases;
    private volatile @Nullable String text;

    GuardText(List<Lease> leases) {
        this.leases = leases;
    }

    @Override
    public String toString() {
        if (text == null) {
            String all = leases.stream().map(Lease::guard).collect(Collectors.joining(" AND "));
            text = leases.size() == 1 ? all : "(" + all + ")";
        }
        return text;
    }

    /** A map of guards can be serialised with its exchange. */
    private Object writeReplace() {
        return toString();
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
