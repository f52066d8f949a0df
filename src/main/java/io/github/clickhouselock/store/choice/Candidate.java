package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/**
 * What one server has under the lock table's name.
 *
 * @param hasLocks whether the lock table has rows, which under {@code queue} last three days
 * @param hasData whether the server has stored state, finished keys or a ledger of its own
 * @param recorded the text of the choice, if this server has joined it; otherwise empty
 */
public record Candidate(
        String uuid, String address, Kind table, String comment, boolean hasLocks, boolean hasData, String recorded) {
    /** The library build's, which cannot replicate. */
    private static final String NO_UUID = "00000000-0000-0000-0000-000000000000";

    /** Whose table it is. */
    public enum Kind {
        NONE,
        QUEUE,
        KEEPER,
        OTHER
    }

    /** The address lacks its port, which a server may refuse to tell. */
    static Candidate glance(Session session, TableName lockTable) throws SQLException {
        return session.query(query(lockTable, "hostName()"), Candidate::read).get(0);
    }

    static Candidate of(Session session, TableName lockTable, String address) throws SQLException {
        return session.query(query(lockTable, address), Candidate::read).get(0);
    }

    /** One statement, so that behind a balancer all of it is of one server. {@code address} is an expression. */
    static String query(TableName lockTable, String address) {
        String isLock = "name = " + Sql.literal(lockTable.table());
        String choice = ChoiceTable.nameFor(lockTable).table();
        List<String> beside = Stream.of("state", "keys", "loads")
                .map(suffix -> lockTable.beside(suffix).table())
                .toList();
        List<String> all = Stream.concat(Stream.of(lockTable.table(), choice), beside.stream())
                .toList();
        return "SELECT toString(serverUUID()) AS server, " + address + " AS address,"
                + " anyIf(multiIf(engine = 'KeeperMap', 'KEEPER', engine = 'ReplacingMergeTree' AND sorting_key ="
                + " 'state_id, client_id', 'QUEUE', 'OTHER'), " + isLock + ") AS kind,"
                + " anyIf(comment, " + isLock + ") AS note,"
                + " toInt64(countIf(" + isLock + " AND ifNull(total_rows, 0) > 0)) AS locks,"
                + " toInt64(countIf(name IN " + Sql.literals(beside) + " AND ifNull(total_rows, 0) > 0)) AS data,"
                + " anyIf(if(comment = '', 'no comment', comment), name = " + Sql.literal(choice) + ") AS recorded"
                + " FROM system.tables WHERE database = " + Sql.literal(lockTable.database()) + " AND name IN "
                + Sql.literals(all);
    }

    static Candidate read(ResultRow row) throws SQLException {
        return new Candidate(
                row.getString(1),
                row.getString(2),
                row.getString(3).isEmpty() ? Kind.NONE : Kind.valueOf(row.getString(3)),
                row.getString(4),
                row.getLong(5) > 0,
                row.getLong(6) > 0,
                row.getString(7));
    }

    /** The catalog does not count a {@code keeper} table's rows, so its own server is asked. */
    Candidate withItsUse(Session session, TableName lockTable) throws SQLException {
        if (table != Kind.KEEPER) {
            return this;
        }
        try {
            boolean hasRows = !session.query("SELECT 1 FROM " + lockTable.sql() + " LIMIT 1", row -> true)
                    .isEmpty();
            return new Candidate(uuid, address, table, comment, hasRows, hasData, recorded);
        } catch (SQLException e) {
            // Behind a balancer, another server has answered.
            if (Failures.code(e) == ErrorCodes.NO_SUCH_TABLE) {
                return this;
            }
            throw e;
        }
    }

    boolean hasJoined() {
        return !recorded.isEmpty();
    }

    /** Of a server that {@link #hasJoined}. */
    Choice choice(TableName lockTable) {
        return Choice.parse(recorded, ChoiceTable.nameFor(lockTable));
    }

    boolean canBeReplica() {
        return !uuid.equals(NO_UUID);
    }

    boolean isClosed() {
        return TableShape.closedNoteIn(comment).isPresent();
    }

    boolean isInUse() {
        return hasLocks || (table == Kind.QUEUE && hasData);
    }
}
