package io.github.clickhouselock.support;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.testkit.ClickHouseServer;
import io.github.clickhouselock.testkit.ReplicatedCluster;

/** One cluster for all tests of loads into replicated tables, and a new database on it for each. */
public final class ThreeReplicas implements ClickHouseServer {
    private static ReplicatedCluster cluster;

    private final boolean inReplicatedDatabase;

    private ThreeReplicas(boolean inReplicatedDatabase) {
        this.inReplicatedDatabase = inReplicatedDatabase;
    }

    /** Its server is the first replica. */
    public static Fixture fixture(boolean inReplicatedDatabase) {
        Fixture db = new Fixture(Protocol.KEEPER, new ThreeReplicas(inReplicatedDatabase), "camel_lock");
        // Idle tables keep a server busy. This runs once the test's clients are closed.
        db.lastOfAll(
                () -> cluster().servers().forEach(server -> server.query("DROP DATABASE IF EXISTS " + db.database)));
        return db;
    }

    public static synchronized ReplicatedCluster cluster() {
        if (cluster == null) {
            cluster = ReplicatedCluster.start(3);
        }
        return cluster;
    }

    @Override
    public String url() {
        return cluster().server(0).url();
    }

    @Override
    public String username() {
        return cluster().server(0).username();
    }

    @Override
    public String password() {
        return cluster().server(0).password();
    }

    @Override
    public String serverUrl(String database) {
        return cluster().serverUrl(database);
    }

    @Override
    public String query(String sql) {
        return cluster().server(0).query(sql);
    }

    @Override
    public String createDatabase() {
        return inReplicatedDatabase
                ? cluster().createReplicatedDatabase()
                : cluster().createDatabase();
    }

    @Override
    public void close() {}
}
