package io.github.clickhouselock.migration;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Hands the tables of unfinished loads to the new lock table, whose next load or cleanup finishes them. A load can commit
 * and die after the migration has looked for one, and under a closed table nobody could finish it.
 */
record UnfinishedLoads(List<Server> servers, TableName from, TableName to) {
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(30);
    private static final Duration POLL = Duration.ofMillis(50);

    /** Call it once the old table is closed, and before its ledger is copied. */
    void move() {
        for (Server server : servers) {
            // A commit renames a table too, so one that is still on its way fails, or fails this run.
            for (String rest : tables(server, from)) {
                server.execute("RENAME TABLE " + from.beside("load_" + rest).sql() + " TO "
                        + to.beside("load_" + rest).sql());
            }
            if (!tables(server, to).isEmpty()) {
                awaitStatements(server);
            }
        }
    }

    /** What follows the lock table's part in each name. */
    private static List<String> tables(Server server, TableName lockTable) {
        String prefix = Sql.literal(lockTable.table() + "_load_");
        return server.query(
                "SELECT substring(name, length(" + prefix + ") + 1) AS rest FROM system.tables WHERE database = "
                        + Sql.literal(lockTable.database()) + " AND startsWith(name, " + prefix
                        + ") AND match(rest, '^[0-9a-f]{12}_[0-9a-f]{16}_') AND startsWith(comment, 'clickhouse-lock load')",
                row -> row.getString(1));
    }

    // The loader waits only for statements that use the tables' present names.
    private void awaitStatements(Server server) {
        String quoted = Sql.identifier(from.table() + "_load_");
        String running = "SELECT 1 FROM system.processes WHERE query_kind IN ('Alter', 'Insert') AND position(query, "
                + Sql.hex(quoted.substring(0, quoted.length() - 1)) + ") > 0";
        long giveUpAt = System.nanoTime() + LONGEST_DRAIN.toNanos();
        while (!server.query(running, row -> true).isEmpty()) {
            if (System.nanoTime() - giveUpAt > 0) {
                throw StoreException.unavailable("A statement of a load under table " + from
                        + " is still running; see system.processes, and run the migration again");
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }
}
