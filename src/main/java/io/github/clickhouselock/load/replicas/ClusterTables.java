package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.load.catalog.Ledger;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.LoadsTable;
import io.github.clickhouselock.store.keeper.KeeperSchema;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.TableShape;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The tables that all replicas share for their loads, and how one server joins them. */
public final class ClusterTables {
    private static final int LOOKS_AT_AN_ADDRESS = 4;
    private static final Map<String, String> SETTINGS = Map.of(
            "alter_sync", "1",
            "insert_quorum", "0",
            "keeper_map_strict_mode", "1",
            // This server runs its DDL at once, and waits for no replica that is down.
            "distributed_ddl_task_timeout", "0");

    private static final SideSchema COMMITS = new SideSchema(
            "commits",
            1,
            List.of(
                    "key String",
                    "head String",
                    "manifest String",
                    "done Int64",
                    "runner String",
                    "replica String",
                    "waits String"),
            name -> KeeperSchema.engine(name) + " PRIMARY KEY key",
            "",
            SideSchema.Kind.KEEPER_MAP);

    private ClusterTables() {}

    public static Ledger ledgerOf(TableName lockTable) {
        return new Ledger(lockTable.beside("cluster_loads"));
    }

    /** Creates them on this server if that is allowed, and checks them. */
    static LoadCatalog open(Server plain, TableName lockTable, boolean mayCreate) {
        boolean inReplicatedDatabase = LoadCatalog.requireDatabase(plain, lockTable, List.of("Atomic", "Replicated"))
                .equals("Replicated");
        String uuid = onlyServer(plain);
        // In a replicated database every replica has the tables that take an upload, so the wrong one would not refuse
        // it.
        Server server = plain.with(SETTINGS, inReplicatedDatabase ? LoadCatalog.isServer(uuid) : null);
        LoadCatalog.Kind kind =
                inReplicatedDatabase ? LoadCatalog.Kind.REPLICATED_DATABASE : LoadCatalog.Kind.ATOMIC_DATABASE;
        // The guard reads this server's own view of the lock table.
        if (mayCreate) {
            server.execute(new KeeperSchema().ddl(lockTable));
        }
        LoadCatalog.open(server, LoadCatalog.commitsOf(lockTable), COMMITS, mayCreate);
        Ledger ledger = ledgerOf(lockTable);
        TableShape shape = openReplicated(server, ledger.name(), LoadsTable.SCHEMA, kind, mayCreate);
        if (!shape.server().equals(uuid)) {
            throw severalAnswer(plain);
        }
        return new LoadCatalog(server, lockTable, ledger, shape.identity(), kind, "");
    }

    /** A table like that of one server, with the replicated kind of its engine. */
    static TableShape openReplicated(
            Server server, TableName name, SideSchema local, LoadCatalog.Kind kind, boolean mayCreate) {
        // A dropped table's replica stays in Keeper for minutes, so no name is used twice.
        String replica = "{server_uuid}_"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
        String engine = ReplicatedEngine.of(local.engine().apply(name)).at(name, replica, kind);
        SideSchema schema = new SideSchema(
                local.holds(),
                local.format(),
                local.columns(),
                any -> engine,
                local.tail(),
                SideSchema.Kind.ANY_ENGINE);
        TableShape shape = LoadCatalog.open(server, name, schema, mayCreate);
        if (!shape.engine().startsWith("Replicated")) {
            throw shape.refusal(
                    "a load into a replicated table needs a replicated one, and it is a " + shape.engine() + " table");
        }
        return shape;
    }

    private static String onlyServer(Server server) {
        Set<String> answered = IntStream.range(0, LOOKS_AT_AN_ADDRESS)
                .mapToObj(i -> server.query("SELECT toString(serverUUID())", row -> row.getString(1))
                        .get(0))
                .collect(Collectors.toSet());
        if (answered.size() > 1) {
            throw severalAnswer(server);
        }
        return answered.iterator().next();
    }

    private static StoreException severalAnswer(Server server) {
        return StoreException.refused("Several servers answer at the address of " + server.describe()
                + ", and a load into a replicated table must know which replica has its rows. Name each replica by its own address"
                + " in serverUrl, as in http://ch1:8123,ch2:8123/etl");
    }
}
