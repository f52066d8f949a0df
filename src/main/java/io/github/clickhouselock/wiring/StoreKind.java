package io.github.clickhouselock.wiring;

import io.github.clickhouselock.store.Capabilities;
import io.github.clickhouselock.store.classic.ClassicStore;
import io.github.clickhouselock.store.keeper.KeeperStore;
import io.github.clickhouselock.store.queue.QueueStore;

/** The protocols, as the wiring knows them. */
public enum StoreKind {
    QUEUE,
    CLASSIC,
    KEEPER;

    public Capabilities capabilities() {
        return switch (this) {
            case QUEUE -> QueueStore.CAPABILITIES;
            case CLASSIC -> ClassicStore.CAPABILITIES;
            case KEEPER -> KeeperStore.CAPABILITIES;
        };
    }
}
