package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.keeper.KeeperMove;
import io.github.clickhouselock.store.queue.QueueClosing;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.List;

/** A server that the choice does not admit. Its table is closed, because clients of 1.2.0 and before know no choice. */
record Loser(TableName lockTable, Candidate server, Choice choice) {
    /** Closing it would stop the very clients that should have won. */
    boolean wasOverlooked() {
        return server.isInUse() && !choice.isFirm();
    }

    /** Closes its table where that is right, and returns what to tell the client. */
    StoreException refuse(Session session) throws SQLException {
        String reason = choice.elsewhere(lockTable);
        if (wasOverlooked()) {
            return StoreException.refused(
                    reason + ". This server's table is in use, and could not be seen when that was"
                            + " chosen. To choose again, stop the clients of the other servers, run on every server: DROP TABLE IF EXISTS "
                            + ChoiceTable.nameFor(lockTable).sql() + " SYNC, and start this client first");
        }
        try {
            for (String statement : closing(session, reason)) {
                session.executeRepeatable(statement + ChoiceTable.WITHOUT_WAITING + ", keeper_map_strict_mode=1");
            }
        } catch (SQLException e) {
            if (Failures.code(e) == 0) {
                throw e;
            }
            if (!Candidate.glance(session, lockTable).isClosed()) {
                return StoreException.refused(
                        reason + ". This server's table still grants to clients of 1.2.0 and before,"
                                + " because it could not be closed: " + Failures.detail(e));
            }
        }
        return StoreException.refused(reason);
    }

    private List<String> closing(Session session, String note) throws SQLException {
        if (server.table() == Candidate.Kind.KEEPER) {
            return KeeperMove.closing(lockTable, "0", note);
        }
        if (server.table() != Candidate.Kind.QUEUE || !QueueClosing.isDue(server.comment())) {
            return List.of();
        }
        return ChoiceTable.of(session, lockTable).inReplicatedDatabase()
                ? QueueClosing.onAllBut(choice.server(), lockTable, server.comment(), note)
                : List.of(QueueClosing.onlyOn(server.uuid(), lockTable, server.comment(), note));
    }
}
