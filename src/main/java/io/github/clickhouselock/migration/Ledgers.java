package io.github.clickhouselock.migration;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.LoadsTable;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Copies the ledger of loads on each server that has one. */
record Ledgers(List<Server> servers, TableName from, TableName to) {
    /** Under keeper, the state of this lock says which server's ledger a table is loaded by. */
    private static final String IS_PIN = "endsWith(name, ':#loads')";

    /** Each server that has the old ledger, with that ledger's identity. */
    private Map<Server, String> found() {
        Map<Server, String> found = new LinkedHashMap<>();
        servers.forEach(
                server -> Tables.shape(server, ledger(from)).ifPresent(shape -> found.put(server, shape.identity())));
        return found;
    }

    private static TableName ledger(TableName lockTable) {
        return lockTable.beside(LoadsTable.SCHEMA.holds());
    }

    /** A ledger that stayed behind would let its files be loaded again. */
    void requireAllInReach(String states) {
        Collection<String> identities = found().values();
        for (Map.Entry<String, String> pin : servers.get(0)
                .query(
                        "SELECT name, assumeNotNull(value) FROM (" + states + ") WHERE " + IS_PIN,
                        row -> Map.entry(row.getString(1), row.getString(2)))) {
            if (!identities.contains(pin.getValue())) {
                throw StoreException.refused("The ledger that lock " + Text.quote(pin.getKey())
                        + " names is on a server that the URL does not. Add that server, or leave its ledger behind with: clickhouse-lock state clear "
                        + Text.forShell(pin.getKey()));
            }
        }
    }

    /** Returns how many loads they have. */
    long copy(boolean mayCreate) {
        long loads = 0;
        for (Server server : found().keySet()) {
            if (mayCreate) {
                server.execute(LoadsTable.SCHEMA.ddl(ledger(to)));
            }
            // Each row keeps its version, so a second copy adds nothing.
            server.execute("INSERT INTO " + ledger(to).sql() + " SELECT * FROM "
                    + ledger(from).sql());
            loads += server.query(
                            "SELECT toInt64(count()) FROM " + ledger(to).sql() + " FINAL WHERE outcome = 'loaded'",
                            row -> row.getLong(1))
                    .get(0);
        }
        return loads;
    }

    /**
     * A query for the states that say, of each table in the ledger, that this server has it. Under queue no other server could
     * load it, so there were none.
     */
    Optional<String> pins() {
        String own = Sql.literal(TargetNames.qualified(new TableName(to.database(), "")));
        return Tables.shape(servers.get(0), ledger(to))
                .map(shape -> "SELECT DISTINCT concat(if(startsWith(target, " + own + "), substring(target, length("
                        + own
                        + ") + 1), target), ':#loads') AS name, " + Sql.literal(shape.identity()) + " AS value FROM "
                        + ledger(to).sql() + " WHERE outcome = 'loaded'");
    }

    /** These states, with each old ledger's identity replaced by that of its copy. */
    String repinned(String states) {
        StringBuilder value = new StringBuilder("multiIf(NOT " + IS_PIN + ", old.value, ");
        found().forEach((server, identity) -> value.append("old.value = " + Sql.literal(identity) + ", "
                + Sql.literal(Tables.shape(server, ledger(to)).orElseThrow().identity()) + ", "));
        return "SELECT name, " + value + "old.value) AS value FROM (" + states + ") AS old";
    }
}
