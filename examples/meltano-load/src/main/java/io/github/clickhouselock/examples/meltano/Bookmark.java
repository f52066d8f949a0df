package io.github.clickhouselock.examples.meltano;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;

/** The bookmark of the stream {@code orders} in Meltano's state table. A pipeline's streams share one row there. */
final class Bookmark {
    private final Sql sql;
    private final String stateId;

    Bookmark(Sql sql, String stateId) {
        this.sql = sql;
        this.stateId = "unhex('" + HexFormat.of().formatHex(stateId.getBytes(UTF_8)) + "')";
    }

    /** Like Meltano, lays the partial state over the completed one. Zero if there is no bookmark yet. */
    long read() {
        return Long.parseLong(sql.run("""
                SELECT JSONExtractUInt(
                    JSONMergePatch(ifNull(any(completed_state), '{}'), ifNull(any(partial_state), '{}')),
                    'singer_state', 'bookmarks', 'orders', 'replication_key_value')
                FROM {db}.state FINAL WHERE state_id = %s""".formatted(stateId)));
    }

    /** Needs the lock: this rewrites the whole row, and would undo what Meltano wrote between the read and the write. */
    void advanceTo(long id) {
        if (id <= read()) {
            return;
        }
        sql.run("""
                INSERT INTO {db}.state (state_id, completed_state, partial_state)
                SELECT %1$s, any(completed_state), JSONMergePatch(ifNull(any(partial_state), '{}'),
                    '{"singer_state":{"bookmarks":{"orders":{"replication_key":"id","replication_key_value":%2$s}}}}')
                FROM {db}.state FINAL WHERE state_id = %1$s""".formatted(stateId, id));
    }
}
