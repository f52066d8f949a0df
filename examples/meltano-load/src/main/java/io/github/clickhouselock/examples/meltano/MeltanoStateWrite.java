package io.github.clickhouselock.examples.meltano;

import java.util.UUID;

/** Stands in for Meltano as it saves its state, which is the only time that it holds the lock. */
final class MeltanoStateWrite implements AutoCloseable {
    private final Warehouse warehouse;
    private final String stateId;
    private final UUID id = UUID.randomUUID();

    /** The lock must be free: this leaves out the checks that Meltano makes before and after it adds its row. */
    MeltanoStateWrite(Warehouse warehouse, String stateId) {
        this.warehouse = warehouse;
        this.stateId = stateId;
        warehouse.query("INSERT INTO {db}.state_lock (state_id, lock_id) SETTINGS async_insert = 0 VALUES ('%s', '%s')"
                .formatted(stateId, id));
    }

    void complete(long orders, long customers) {
        warehouse.query("""
                INSERT INTO {db}.state (state_id, completed_state) SELECT '%s', '{"singer_state":{"bookmarks":{
                    "orders":{"replication_key":"id","replication_key_value":%s},
                    "customers":{"replication_key":"id","replication_key_value":%s}}}}'""".formatted(stateId, orders, customers));
    }

    @Override
    public void close() {
        warehouse.query(
                "ALTER TABLE {db}.state_lock DELETE WHERE lock_id = '%s' SETTINGS mutations_sync = 1".formatted(id));
    }
}
