package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The statements of the {@code queue} protocol. Every read returns {@link #READ}, and then the server's time. */
final class QueueSql {
    private static final String WRITTEN =
            "state_id, client_id, version, state, lock_id, owner, lease_us, ticket, held_since, token, permits, behind";
    private static final String STAMP = "toUnixTimestamp64Micro(locked_at)";
    private static final String READ = WRITTEN + ", " + STAMP;
    private static final String EXPIRY = STAMP + " + lease_us";
    /** Far longer than a read takes, so that a folded row had expired by any time that its reader goes by. */
    private static final long LONG_EXPIRED = TimeUnit.MINUTES.toMicros(1);

    private QueueSql() {}

    // Literals only: an expression in VALUES makes a large insert many times slower.
    static String insert(TableName table, Stream<Row> rows) {
        return "INSERT INTO " + table.sql() + " (" + WRITTEN + ")" + Session.PINNED + " VALUES "
                + rows.map(QueueSql::values).collect(Collectors.joining(","));
    }

    private static String values(Row row) {
        return "(" + Sql.literal(row.name()) + "," + Sql.literal(row.slot()) + "," + row.version() + ",'"
                + row.state().name().toLowerCase(Locale.ROOT) + "'," + Sql.literal(row.id()) + ","
                + Sql.literal(row.owner()) + "," + row.lease() + "," + row.ticket() + "," + row.heldSince() + ","
                + row.token() + "," + row.permits() + "," + Sql.literal(row.behind()) + ")";
    }

    /** A further column, which fails the read on any other table, also on one that has no row to return. */
    static String identityCheck(TableShape table) {
        return ", (SELECT throwIf(countIf(" + TableShape.IDENTITY + " = " + Sql.literal(table.identity()) + ") = 0) "
                + table.name().catalogRow() + ")";
    }

    /** Every version of every slot, which is quickest while there are few. */
    static String allRows(TableName table, Collection<String> names, String check, int limit) {
        return "SELECT " + READ + ", " + Sql.NOW + check + " FROM " + table.sql() + " WHERE state_id IN "
                + Sql.literals(names) + " LIMIT " + limit;
    }

    /**
     * The newest row of each slot that still matters, and one released row with the highest token of the others and,
     * as its version, their number. A slot no longer matters if it was released, if it stopped waiting or cooling long
     * ago, or if it died and a later holder has seen that. It is one pass, so that all of it is of one moment.
     */
    static String foldedRows(TableName table, Collection<String> names, Collection<String> ownSlots, String check) {
        String mine = "client_id IN " + Sql.literals(ownSlots);
        String idle = "(state = 'released' OR (state IN ('waiting', 'cooling') AND " + EXPIRY + " < " + Sql.NOW + " - "
                + LONG_EXPIRED + ")) AND NOT " + mine;
        String seq = "bitShiftRight(version, " + Row.STEP_BITS + ")";
        String slots = "SELECT state_id, if(" + idle
                + ", '', if(state = 'seen', left(client_id, -5), client_id)) AS slot,"
                + " groupArrayIf((" + READ + "), slot != '') AS kept, max(token) AS top, count() AS size,"
                + " slot = '' OR (countIf(" + mine + " OR state NOT IN ('abandoned', 'reaped', 'forced', 'seen')) = 0"
                + " AND maxIf(" + seq + ", state = 'seen') >= maxIf(" + seq + ", state != 'seen')) AS folds"
                + " FROM " + table.sql() + " FINAL WHERE state_id IN " + Sql.literals(names)
                + " GROUP BY state_id, slot";
        String fold = "(state_id, '', sumIf(size, folds), 'released', '', '', 0, 0, 0, maxIf(top, folds), 1, '', 0)";
        return "SELECT untuple(r), " + Sql.NOW + check
                + " FROM (SELECT arrayPushBack(groupArrayArrayIf(kept, NOT folds), " + fold + ") AS remaining FROM ("
                + slots + ") GROUP BY state_id) ARRAY JOIN remaining AS r";
    }

    static String currentRows(TableName table, Scope scope, String check) {
        return "SELECT " + READ + ", " + Sql.NOW + check + " FROM (SELECT * FROM " + table.sql() + " FINAL WHERE "
                + Sql.inScope("state_id", scope) + ") WHERE state IN ('claimed', 'held', 'abandoned') OR " + EXPIRY
                + " > "
                + Sql.NOW;
    }

    static Row row(ResultRow result) throws SQLException {
        return new Row(
                result.getString(1),
                result.getString(2),
                result.getLong(3),
                Row.State.valueOf(result.getString(4).toUpperCase(Locale.ROOT)),
                result.getString(5),
                result.getString(6),
                result.getLong(13),
                result.getLong(7),
                result.getLong(8),
                result.getLong(9),
                result.getLong(10),
                result.getInt(11),
                result.getString(12));
    }

    static long serverTime(ResultRow result) throws SQLException {
        return result.getLong(14);
    }

    static String guard(TableName table, Row claim) {
        return Guard.requiring(
                "SELECT argMax(lock_id = " + Sql.literal(claim.id()) + " AND state IN ('claimed', 'held')"
                        + " AND " + EXPIRY + " > " + Sql.NOW + ", version) FROM " + table.sql() + " WHERE state_id = "
                        + Sql.literal(claim.name()) + " AND client_id = " + Sql.literal(claim.slot()));
    }
}
