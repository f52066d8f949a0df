package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Movable;
import io.github.clickhouselock.store.table.TableShape;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** A {@code queue} table is closed by renaming a column that every release both writes and reads. */
public record QueueMove(Server server, TableName table) implements Movable {
    /** Until it is known that no holder slipped in. */
    private static final String CLOSING = "A migration has begun to close it; run clickhouse-lock migrate again";

    private static final Map<String, String> WAIT = Map.of("alter_sync", "1");
    private static final String STAMP = "toUnixTimestamp64Micro(locked_at)";

    private String comment() {
        return server.query("SELECT comment " + table.catalogRow(), row -> row.getString(1))
                .get(0);
    }

    @Override
    public Optional<String> closedNote() {
        return TableShape.closedNoteIn(comment()).filter(note -> !note.equals(CLOSING));
    }

    @Override
    public boolean isUnused() {
        return server.query("SELECT 1 FROM " + table.sql() + " LIMIT 1", row -> true)
                .isEmpty();
    }

    @Override
    public List<String> held() {
        return server.query(
                "SELECT DISTINCT state_id FROM " + table.sql()
                        + " FINAL WHERE state IN ('claimed', 'held', 'cooling') AND " + STAMP + " + lease_us > "
                        + Sql.NOW + " LIMIT 5",
                row -> row.getString(1));
    }

    // A claim is granted only by a read that follows it, so one that this look misses can no longer be.
    @Override
    public boolean close(String note) {
        return closeIf(() -> held().isEmpty(), note);
    }

    @Override
    public boolean closeIfUnused(String note) {
        if (isInReplicatedDatabase()) {
            throw StoreException.refused(
                    "Table " + table
                            + " is in a Replicated database, where every replica would get a queue table and only one the data. Nothing was moved; move to protocol keeper, under another name");
        }
        return closeIf(this::isUnused, note);
    }

    // Each step renames the column, so of two runs that go different ways, one fails.
    private boolean closeIf(BooleanSupplier mayClose, String note) {
        String comment = comment();
        String plain = TableShape.withoutClosedNote(comment);
        if (plain.equals(comment)) {
            alter("behind", "closing", plain + TableShape.CLOSED + CLOSING);
        }
        if (!mayClose.getAsBoolean()) {
            reopenIfHalfClosed();
            return false;
        }
        alter("closing", "closed", plain + TableShape.CLOSED + note);
        return true;
    }

    @Override
    public void reopenIfHalfClosed() {
        String comment = comment();
        // One that has come as far as the column "closed" has no holder, and only lacks its note.
        if (has("closing") || (comment.endsWith(CLOSING) && has("behind"))) {
            alter("closing", "behind", TableShape.withoutClosedNote(comment));
        }
    }

    private void alter(String column, String renamed, String comment) {
        String alter = "ALTER TABLE " + table.sql() + " ";
        String renaming = "RENAME COLUMN " + column + " TO " + renamed;
        String commenting = "MODIFY COMMENT " + Sql.literal(comment);
        if (!isInReplicatedDatabase()) {
            server.execute(alter + renaming + ", " + commenting, WAIT);
            return;
        }
        // There a comment takes a statement of its own, so a crash may have come between the two.
        if (!has(renamed)) {
            server.execute(alter + renaming, WAIT);
        }
        server.execute(alter + commenting, WAIT);
    }

    private boolean has(String column) {
        return !server.query(
                        "SELECT 1 FROM system.columns WHERE database = " + Sql.literal(table.database())
                                + " AND table = " + Sql.literal(table.table()) + " AND name = " + Sql.literal(column),
                        row -> true)
                .isEmpty();
    }

    private boolean isInReplicatedDatabase() {
        return !server.query(table.ifInReplicatedDatabase(), row -> true).isEmpty();
    }

    @Override
    public long highestToken() {
        return GrantedClaim.TOKEN_ROOM
                + server.query(
                                "SELECT greatest(max(token), " + Sql.NOW + " + " + TokenLead.in(comment()) + ") FROM "
                                        + table.sql(),
                                row -> row.getLong(1))
                        .get(0);
    }

    @Override
    public void open(long highestToken) {
        long now = server.query("SELECT " + Sql.NOW, row -> row.getLong(1)).get(0);
        alter("closed", "behind", TableShape.withoutClosedNote(comment()) + TokenLead.noteFor(highestToken - now));
    }

    @Override
    public String whileClosed() {
        return "(SELECT count(closed) >= 0 FROM " + table.sql() + ")";
    }

    @Override
    public String states() {
        return "SELECT name, value FROM " + table.beside("state").sql() + " FINAL WHERE value IS NOT NULL";
    }

    @Override
    public String keys() {
        return "SELECT name, toUnixTimestamp64Micro(written_at) + retention_ms * 1000 AS expiry FROM "
                + table.beside("keys").sql() + " FINAL WHERE finished AND expiry > " + Sql.NOW;
    }

    @Override
    public void requireRoomForKeys(String keys) {
        // It has no limit.
    }

    @Override
    public void takeStates(String states) {
        server.execute("INSERT INTO " + table.beside("state").sql()
                + " (name, token, count, version, value) SELECT name, 0, 1, 1, value FROM (" + states + ") WHERE "
                + whileClosed());
    }

    @Override
    public void takeKeys(String keys) {
        server.execute("INSERT INTO " + table.beside("keys").sql()
                + " (name, finished, retention_ms, written_at) SELECT name, 1, intDiv(expiry - toUnixTimestamp64Micro(now64(6) AS moment), 1000) + 1, moment FROM ("
                + keys + ") WHERE " + whileClosed());
    }
}
