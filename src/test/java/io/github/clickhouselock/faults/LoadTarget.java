package io.github.clickhouselock.faults;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.Settlement;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The table that a run loads, with its view, on the first server alone or on both replicas; and what an operator does to them. */
final class LoadTarget implements AutoCloseable {
    static final String TABLE = "events";
    static final String COPY = "events_copy";

    private final Servers servers;
    private final LockClient client;
    private final Loader loader;

    LoadTarget(Servers servers) {
        this.servers = servers;
        String engine = servers.loadsReplicasIn == null
                ? "MergeTree"
                : "ReplicatedMergeTree"
                        + (servers.loadsReplicasIn.equals("Atomic") ? "('/tables/{table}', '{replica}')" : "");
        String table = "CREATE TABLE %s (file UInt32, n UInt8) ENGINE = %s PARTITION BY n %% %d ORDER BY file";
        for (LocalClickHouse server :
                "Atomic".equals(servers.loadsReplicasIn) ? servers.all : servers.all.subList(0, 1)) {
            server.query(table.formatted(qualified(TABLE), engine, 3));
            server.query(table.formatted(qualified(COPY), engine, 2));
            server.query("CREATE MATERIALIZED VIEW %s TO %s AS SELECT file, n FROM %s"
                    .formatted(qualified("to_copy"), qualified(COPY), qualified(TABLE)));
        }
        client = LockClient.builder()
                .serverUrl(owners().stream()
                        .map(server -> "127.0.0.1:" + server.port())
                        .collect(Collectors.joining(",", "http://", "/" + servers.database)))
                .protocol(servers.all.size() > 1 ? Protocol.KEEPER : Protocol.QUEUE)
                .build();
        loader = new Loader(client);
    }

    private List<LocalClickHouse> owners() {
        return servers.loadsReplicasIn == null ? servers.all.subList(0, 1) : servers.all;
    }

    /** Such a load needs no operator. */
    static boolean waitsForReplica(String doubt) {
        return doubt.contains("will finish it");
    }

    /** For the table and for the view: each file's row numbers, in order and with any repeats. */
    Map<String, Map<Integer, List<Integer>>> rows() {
        Map<String, Map<Integer, List<Integer>>> all = new TreeMap<>();
        for (LocalClickHouse server : owners()) {
            List.of(TABLE, COPY).forEach(table -> all.put(table + " on " + server.port(), rowsOf(server, table)));
        }
        return all;
    }

    private void catchUp(LocalClickHouse server, String table) {
        if (servers.loadsReplicasIn != null) {
            server.query("SYSTEM SYNC REPLICA " + qualified(table) + " LIGHTWEIGHT");
        }
    }

    private Map<Integer, List<Integer>> rowsOf(LocalClickHouse server, String table) {
        catchUp(server, table);
        Map<Integer, List<Integer>> rows = new TreeMap<>();
        server.query("SELECT file, n FROM " + qualified(table) + " ORDER BY n")
                .lines()
                .map(line -> line.split("\t", -1))
                .forEach(row -> rows.computeIfAbsent(Integer.valueOf(row[0]), file -> new ArrayList<>())
                        .add(Integer.valueOf(row[1])));
        return rows;
    }

    List<String> leftovers() {
        return servers.all.stream()
                .flatMap(server -> server.query("SELECT name FROM system.tables WHERE database = '" + servers.database
                                + "' AND position(name, '_load_') > 0")
                        .lines())
                .toList();
    }

    void cleanup() throws InterruptedException {
        loader.cleanup("*");
    }

    List<LoadRecord> inDoubt() {
        return loader.list(TABLE, "")
                .filter(load -> load.outcome() == LoadRecord.Outcome.IN_DOUBT && !waitsForReplica(load.reason()))
                .toList();
    }

    /** Looks for the rows of each undecided part, and has only those published that are missing. */
    void settle(LoadRecord load) throws InterruptedException {
        List.of(TABLE, COPY).forEach(table -> catchUp(servers.all.get(0), table));
        for (String part :
                load.reason().replaceAll(".*Undecided: \\[(.*?)].*", "$1").split(", ", -1)) {
            String count = servers.query("SELECT count() FROM %s WHERE file = %s AND _partition_id = '%s'"
                    .formatted(
                            qualified(isOfCopy(load, part) ? COPY : TABLE),
                            load.id(),
                            part.replaceAll("^t\\d+:|_.*", "")));
            loader.settle(TABLE, load.id(), part, count.equals("0") ? Settlement.PUBLISH : Settlement.ALREADY_LOADED);
        }
    }

    // Rows that were staged again are in a table with another number.
    private static boolean isOfCopy(LoadRecord load, String part) {
        return part.contains(":")
                && load.reason()
                        .matches("(?s).*" + part.substring(0, part.indexOf(':'))
                                + "' for partitions \\[[^]]*] of '[^']*" + COPY + "'.*");
    }

    private String qualified(String table) {
        return servers.database + "." + table;
    }

    @Override
    public void close() {
        loader.close();
        client.close();
    }
}
