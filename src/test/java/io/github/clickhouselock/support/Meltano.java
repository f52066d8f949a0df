package io.github.clickhouselock.support;

import java.util.Comparator;
import java.util.List;

/** A client that follows Meltano's cycle exactly, one step at a time, so that a test can order the steps. */
public final class Meltano {
    private final Fixture db;
    private final String name;
    private final String id;

    public Meltano(Fixture db, String name, String id) {
        this.db = db;
        this.name = name;
        this.id = id;
    }

    public static void createTable(Fixture db) {
        db.server.query("CREATE TABLE IF NOT EXISTS " + db.qualified()
                + " (state_id String, lock_id String, locked_at DateTime DEFAULT now())"
                + " ENGINE = ReplacingMergeTree(locked_at) ORDER BY state_id TTL locked_at + INTERVAL 300 SECOND");
    }

    /** The whole cycle, once. */
    public boolean tryAcquire() throws InterruptedException {
        if (!findsFree()) {
            return false;
        }
        insert();
        Thread.sleep(1000); // The protocol's own settle.
        return verify();
    }

    public boolean findsFree() {
        if (!ids().isEmpty()) {
            delete("locked_at < now() - 300");
        }
        return ids().isEmpty();
    }

    public void insert() {
        db.server.query("INSERT INTO " + db.qualified() + " (state_id, lock_id) SETTINGS async_insert=0 VALUES ('"
                + name + "', '" + id + "')");
    }

    public boolean verify() {
        boolean won =
                ids().stream().min(Comparator.naturalOrder()).filter(id::equals).isPresent();
        if (!won) {
            release();
        }
        return won;
    }

    public void release() {
        delete("lock_id = '" + id + "'");
    }

    private List<String> ids() {
        return db.server
                .query("SELECT lock_id FROM " + db.qualified() + " WHERE state_id = '" + name + "'")
                .lines()
                .toList();
    }

    private void delete(String condition) {
        db.server.query("ALTER TABLE " + db.qualified() + " DELETE WHERE state_id = '" + name + "' AND " + condition
                + " SETTINGS mutations_sync=1");
    }
}
