package io.github.clickhouselock.store.classic;

import io.github.clickhouselock.store.ClaimInfo;
import java.util.List;
import java.util.Optional;

/**
 * The newest row of each {@code lock_id}, and the {@code classic} protocol's decision on them.
 *
 * @param before the server's time, taken before the rows were read
 */
record ClassicView(List<ClassicRow> rows, long before) {
    enum Decision {
        ENTER,
        /** Ours is the smallest id, but another row may be a holder's. */
        WAIT_FOR_RIVALS,
        WITHDRAW
    }

    Decision decide(String myLockId) {
        List<ClassicRow> live = live();
        if (live.stream().noneMatch(row -> row.lockId().equals(myLockId))
                || live.stream().anyMatch(row -> row.lockId().compareTo(myLockId) < 0)) {
            return Decision.WITHDRAW;
        }
        return live.size() == 1 ? Decision.ENTER : Decision.WAIT_FOR_RIVALS;
    }

    ClassicView only(String name) {
        return new ClassicView(
                rows.stream().filter(row -> row.name().equals(name)).toList(), before);
    }

    Optional<ClassicRow> find(String lockId) {
        return rows.stream().filter(row -> row.lockId().equals(lockId)).findFirst();
    }

    List<ClassicRow> live() {
        return rows.stream().filter(row -> row.isLiveAt(before)).toList();
    }

    List<ClassicRow> expired() {
        return rows.stream().filter(row -> !row.isLiveAt(before)).toList();
    }

    List<ClaimInfo> entries(List<ClassicRow> chosen) {
        return chosen.stream().map(row -> row.toInfo(before)).toList();
    }
}
