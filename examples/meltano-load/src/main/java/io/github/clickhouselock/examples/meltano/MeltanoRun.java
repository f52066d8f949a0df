package io.github.clickhouselock.examples.meltano;

import java.util.UUID;

/** Stands in for a Meltano run, by putting the row that Meltano would in its lock table. */
final class MeltanoRun implements AutoCloseable {
    private final Warehouse warehouse;
    private final UUID id = UUID.randomUUID();

    /** The lock must be free: this leaves out Meltano's look and its verify. */
    MeltanoRun(Warehouse warehouse, String stateId) {
        this.warehouse = warehouse;
        warehouse.query("INSERT INTO {db}.state_lock (state_id, lock_id) SETTINGS async_insert = 0 VALUES ('%s', '%s')"
                .formatted(stateId, id));
    }

    @Override
    public void close() {
        warehouse.query(
                "ALTER TABLE {db}.state_lock DELETE WHERE lock_id = '%s' SETTINGS mutations_sync = 1".formatted(id));
    }
}
