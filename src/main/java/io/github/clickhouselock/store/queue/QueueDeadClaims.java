package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.DeadClaims;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Its statements leave out the column that closing renames, so they work on a closed table too. */
public record QueueDeadClaims(Server server, TableName table) implements DeadClaims {
    private static final int CHARACTERS_PER_STATEMENT = 100_000;

    @Override
    public List<Dead> read() {
        String rows = " FROM " + table.sql() + " FINAL WHERE ";
        String seq = "bitShiftRight(version, " + Row.STEP_BITS + ")";
        return server.query(
                "SELECT state_id, lock_id, owner, if(held_since = 0, toUnixTimestamp64Micro(locked_at), held_since),"
                        + " toUnixTimestamp64Micro(locked_at) + lease_us AS expiry, if(state = 'abandoned', ticket, token),"
                        + " toUInt8(state IN ('reaped', 'forced'))" + rows
                        + "(state IN ('abandoned', 'reaped', 'forced') OR (state IN ('claimed', 'held') AND expiry <= "
                        + Sql.NOW + ")) AND (state_id, concat(client_id, '.seen'), " + seq
                        + ") NOT IN (SELECT state_id, client_id, " + seq + rows + "state = 'seen')",
                row -> new Dead(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getLong(4),
                        row.getLong(5),
                        row.getLong(6),
                        row.getInt(7) == 1));
    }

    @Override
    public void add(List<Dead> claims) {
        List<String> rows = new ArrayList<>();
        int characters = 0;
        for (Dead claim : claims) {
            String row = tombstone(claim);
            if (characters + row.length() > CHARACTERS_PER_STATEMENT) {
                insert(rows);
                rows.clear();
                characters = 0;
            }
            rows.add(row);
            characters += row.length();
        }
        insert(rows);
    }

    // Each has a slot of its own, which no client uses.
    private static String tombstone(Dead claim) {
        Row.State state = claim.reported() ? Row.State.REAPED : Row.State.ABANDONED;
        return "(" + Sql.literal(claim.name()) + "," + Sql.literal("moved-" + claim.id()) + "," + state.versionIn(1)
                + "," + Sql.literal(state.name().toLowerCase(Locale.ROOT)) + "," + Sql.literal(claim.id()) + ","
                + Sql.literal(claim.owner()) + "," + claim.since() + "," + claim.token() + ",1)";
    }

    private void insert(List<String> rows) {
        if (!rows.isEmpty()) {
            server.execute("INSERT INTO " + table.sql()
                    + " (state_id, client_id, version, state, lock_id, owner, held_since, ticket, permits)"
                    + " SELECT untuple(arrayJoin([" + String.join(",", rows) + "])) WHERE "
                    + new QueueMove(server, table).whileClosed());
        }
    }
}
