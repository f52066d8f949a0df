package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;

/** Finds a missing grant before the upload, where it would otherwise show only after the commit. */
final class Grants {
    private Grants() {}

    static void require(Home home, Shape shape, LoadMode mode) {
        home.server().query("SELECT 1 FROM system.parts, system.processes WHERE 0", row -> true);
        String workspaces = Sql.identifier(home.lockTable().database()) + "."
                + Sql.identifier(Workspace.prefix(home.lockTable())) + "*";
        require(home, "SELECT, INSERT, ALTER TABLE, CREATE TABLE, DROP TABLE ON " + workspaces);
        require(home, "SELECT, INSERT ON " + home.ledger().name().sql());
        for (Shape.Table table : shape.tables()) {
            require(
                    home,
                    "SELECT, INSERT" + (mode == LoadMode.APPEND ? "" : ", ALTER DELETE") + " ON "
                            + table.name().sql());
        }
        if (!home.server().abilities().isAtLeast(26, 5)) {
            // For input(), through which strict reading gets its text.
            require(home, "CREATE TEMPORARY TABLE ON *.*");
        }
    }

    private static void require(Home home, String grant) {
        if (home.server().query("CHECK GRANT " + grant, row -> row.getInt(1)).contains(0)) {
            throw StoreException.refused(
                    "This user lacks a grant that a load needs. Run: GRANT " + grant + " TO <user>");
        }
    }
}
