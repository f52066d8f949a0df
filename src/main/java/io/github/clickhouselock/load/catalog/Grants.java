package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;

/** Finds a missing grant before the upload, where it would otherwise show only after the commit. */
public final class Grants {
    private Grants() {}

    public static void require(LoadCatalog catalog, TargetGraph graph, Mode mode) {
        catalog.server().query("SELECT 1 FROM system.parts, system.processes WHERE 0", row -> true);
        String workspaces = Sql.identifier(catalog.lockTable().database()) + "."
                + Sql.identifier(Workspace.prefix(catalog.lockTable())) + "*";
        require(catalog, "SELECT, INSERT, ALTER TABLE, CREATE TABLE, DROP TABLE ON " + workspaces);
        require(catalog, "SELECT, INSERT ON " + catalog.ledger().name().sql());
        for (TargetGraph.Node table : graph.tables()) {
            require(
                    catalog,
                    "SELECT, INSERT"
                            + ((mode == Mode.APPEND && !table.described().isReplicated())
                                            || table.described().isDistributed()
                                    ? ""
                                    : ", ALTER DELETE")
                            + " ON " + table.name().sql());
        }
        if (graph.root().isDistributed()) {
            require(catalog, "TABLE ENGINE ON Distributed");
        }
        if (catalog.isOfReplicas()) {
            catalog.server().query("SELECT 1 FROM system.replication_queue WHERE 0", row -> true);
            require(
                    catalog,
                    "SELECT, INSERT, ALTER UPDATE, ALTER DELETE ON "
                            + LoadCatalog.commitsOf(catalog.lockTable()).sql());
            require(catalog, "SYSTEM SYNC REPLICA ON " + workspaces);
            graph.tables().stream()
                    .filter(table -> table.described().isReplicated())
                    .forEach(table -> require(
                            catalog, "SYSTEM SYNC REPLICA ON " + table.name().sql()));
        }
        if (!catalog.server().abilities().isAtLeast(26, 5)) {
            // For input(), through which strict reading gets its text.
            require(catalog, "CREATE TEMPORARY TABLE ON *.*");
        }
    }

    public static void require(LoadCatalog catalog, String grant) {
        if (catalog.server().query("CHECK GRANT " + grant, row -> row.getInt(1)).contains(0)) {
            throw StoreException.refused(
                    "This user lacks a grant that a load needs. Run: GRANT " + grant + " TO <user>");
        }
    }
}
