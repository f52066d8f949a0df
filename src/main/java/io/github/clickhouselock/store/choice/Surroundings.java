package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What a server can tell of Keeper and of the other servers. */
record Surroundings(Session session, TableName lockTable) {

    /** Whether one is configured, which takes no grant to ask. It fails while Keeper is down. */
    boolean hasKeeper() throws SQLException {
        try {
            // The function connects to Keeper, and only then rejects the empty name, so it counts nothing.
            session.query("SELECT generateSerialID('')", row -> true);
            return true;
        } catch (SQLException e) {
            return switch (Failures.code(e)) {
                case ErrorCodes.NOT_CONFIGURED -> false;
                case ErrorCodes.BAD_ARGUMENTS, ErrorCodes.TOO_MANY_SERIES -> true;
                case ErrorCodes.UNKNOWN_FUNCTION -> hasTableOfKeeper();
                default -> throw e;
            };
        }
    }

    // Before 25.1. Only a server with a Keeper has this table.
    private boolean hasTableOfKeeper() throws SQLException {
        try {
            session.query("SELECT 1 FROM system.zookeeper WHERE path = '/' LIMIT 0", row -> true);
            return true;
        } catch (SQLException e) {
            return switch (Failures.code(e)) {
                case ErrorCodes.NO_SUCH_TABLE -> false;
                case ErrorCodes.ACCESS_DENIED -> true;
                default -> throw e;
            };
        }
    }

    /** An expression for a server's host and port. Asking for a port that it does not listen on is an error. */
    String address() throws SQLException {
        for (String port : List.of("http_port", "https_port")) {
            String address = "concat(hostName(), ':', toString(getServerPort('" + port + "')))";
            try {
                session.query("SELECT " + address, row -> true);
                return address;
            } catch (SQLException e) {
                if (Failures.code(e) == 0) {
                    throw e;
                }
            }
        }
        return "hostName()";
    }

    /** Each cluster of several servers that this one is in, with its size. A replicated database is one too. */
    List<Map.Entry<String, Long>> clusters() throws SQLException {
        return session.query(
                "SELECT cluster, toInt64(uniqExact(host_name, port)) AS size FROM system.clusters"
                        + " WHERE NOT startsWith(cluster, 'test_') GROUP BY cluster HAVING size > 1"
                        + " AND (max(is_local) = 1 OR cluster = " + Sql.literal(lockTable.database())
                        + ") ORDER BY cluster",
                row -> Map.entry(row.getString(1), row.getLong(2)));
    }

    /** Empty if it knows no other server. */
    List<Candidate> members(String address, boolean skipUnreachable) throws SQLException {
        List<Candidate> members = new ArrayList<>();
        for (Map.Entry<String, Long> cluster : clusters()) {
            members.addAll(session.query(
                    "SELECT * FROM (SELECT * FROM clusterAllReplicas(" + Sql.literal(cluster.getKey()) + ", view("
                            + Candidate.query(lockTable, address) + ")) SETTINGS skip_unavailable_shards = "
                            + (skipUnreachable ? 1 : 0) + ")",
                    Candidate::read));
        }
        return members;
    }

    /** How many servers have joined the choice. */
    long joined() throws SQLException {
        TableName choice = ChoiceTable.nameFor(lockTable);
        return session.query(
                        "SELECT toInt64(uniqExact(replaceRegexpOne(replica, '_[0-9a-f]{8}$', ''))) FROM system.replicas"
                                + " ARRAY JOIN mapKeys(replica_is_active) AS replica WHERE database = "
                                + Sql.literal(choice.database()) + " AND table = " + Sql.literal(choice.table()),
                        row -> row.getLong(1))
                .get(0);
    }
}
