package io.github.clickhouselock;

import io.github.clickhouselock.store.Capabilities;
import io.github.clickhouselock.wiring.StoreKind;

/** How the lock is kept in ClickHouse. Every client of one table must use the same protocol. */
public enum Protocol {
    /** For one server: first come, first served, with fencing tokens. Setting it keeps a replica out of its cluster's choice. */
    QUEUE,
    /** For a table shared with Meltano: no tokens and no fairness. */
    CLASSIC,
    /** For several servers that share a Keeper or ZooKeeper: the same promises as {@link #QUEUE}. */
    KEEPER;

    StoreKind kind() {
        return StoreKind.valueOf(name());
    }

    Capabilities capabilities() {
        return kind().capabilities();
    }
}
