package io.github.clickhouselock.support;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.util.concurrent.atomic.AtomicInteger;

/** A user's table of five rows in one part, and slow mutations of it. */
public final class Rows implements AutoCloseable {
    private static final AtomicInteger TABLES = new AtomicInteger();

    private final ClickHouseServer server;
    private final String table = "rows_" + TABLES.incrementAndGet();
    private final String qualified;
    private final String isThis;

    private Rows(ClickHouseServer server, String database) {
        this.server = server;
        qualified = database + "." + table;
        isThis = "database = '" + database + "' AND table = '" + table + "'";
    }

    public static Rows create(Fixture db) {
        return create(db, db.server);
    }

    public static Rows create(Fixture db, ClickHouseServer server) {
        Rows rows = db.closing(new Rows(server, db.database));
        server.query("CREATE TABLE " + rows.qualified
                + " ENGINE = MergeTree ORDER BY () AS SELECT number AS n FROM numbers(5)");
        return rows;
    }

    /** A statement that deletes every row in about this many seconds, and that the server acknowledges at once. */
    public String deleteSql(double seconds, String condition) {
        return "ALTER TABLE " + qualified + " DELETE WHERE sleepEachRow(" + seconds / 5 + ") = 0 AND " + condition;
    }

    public void delete(double seconds, String condition) {
        server.query(deleteSql(seconds, condition));
    }

    /** With {@code DELETE FROM}, which waits for its mutation. */
    public void deleteFrom(double seconds, String condition) {
        server.query("DELETE FROM " + qualified + " WHERE sleepEachRow(" + seconds / 5 + ") = 0 AND " + condition);
    }

    /** Mutations are accepted and do not run. */
    public void stall() {
        server.query("SYSTEM STOP MERGES " + qualified);
    }

    public void resume() {
        server.query("SYSTEM START MERGES " + qualified);
    }

    public void killMutations() {
        server.query("KILL MUTATION WHERE " + isThis);
    }

    public int count() {
        return number("SELECT count() FROM " + qualified);
    }

    public int unfinishedMutations() {
        return number("SELECT count() FROM system.mutations WHERE NOT is_done AND " + isThis);
    }

    /** Whether its part has been rewritten for a while, so that the guard has been passed. */
    public boolean isBeingRewritten() {
        return number("SELECT count() FROM system.merges WHERE elapsed > 0.2 AND " + isThis) > 0;
    }

    private int number(String query) {
        return Integer.parseInt(server.query(query));
    }

    @Override
    public void close() {
        killMutations();
    }
}
