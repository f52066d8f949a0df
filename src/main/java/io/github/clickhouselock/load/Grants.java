package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;

/** Finds a missing grant before the upload, where it would otherwise show only after the commit. */
final class Grants {
    private static final int SYNTAX_ERROR = 62;

    private Grants() {}

    /** {@code tables} has the target first. */
    static void require(Home home, List<TableName> tables, LoadMode mode, boolean hasViews) {
        home.server().query("SELECT 1 FROM system.parts, system.processes WHERE 0", row -> true);
        String workspaces = Sql.identifier(home.lockTable().database()) + "."
                + Sql.identifier(Workspace.prefix(home.lockTable())) + "*";
        require(
                home,
                "SELECT, INSERT, ALTER, CREATE TABLE, DROP TABLE" + (hasViews ? ", CREATE VIEW, DROP VIEW" : "")
                        + " ON " + workspaces);
        require(home, "SELECT, INSERT ON " + home.ledger().name().sql());
        tables.forEach(table -> require(
                home, "SELECT, INSERT" + (mode == LoadMode.APPEND ? "" : ", ALTER DELETE") + " ON " + table.sql()));
    }

    private static void require(Home home, String grant) {
        try {
            if (home.server()
                    .query("CHECK GRANT " + grant, row -> row.getInt(1))
                    .contains(0)) {
                throw StoreException.refused(
                        "This user lacks a grant that a load needs. Run: GRANT " + grant + " TO <user>");
            }
        } catch (StoreException e) {
            // An older server cannot be asked.
            if (e.code() != SYNTAX_ERROR) {
                throw e;
            }
        }
    }
}
