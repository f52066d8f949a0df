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
    private final String name;
    private final LockClient client;
    private final Loader loader;

    LoadTarget(Servers servers) {
        this.servers = servers;
        name = nameOn(servers);
        boolean sharesItsDdl = "Replicated".equals(servers.loadsReplicasIn);
        String engine = servers.loadsReplicasIn == null
                ? "MergeTree"
                : "ReplicatedMergeTree" + (sharesItsDdl ? "" : "('/tables/{table}/{shard}', '{replica}')");
        String table = "CREATE TABLE %s (file UInt32, n UInt8) ENGINE = %s PARTITION BY n %% %d ORDER BY file";
        for (LocalClickHouse server : sharesItsDdl ? servers.all.subList(0, 1) : owners()) {
            server.query(table.formatted(qualified(TABLE), engine, 3));
            server.query(table.formatted(qualified(COPY), engine, 2));
            server.query("CREATE MATERIALIZED VIEW %s TO %s AS SELECT file, n FROM %s"
                    .formatted(qualified("to_copy"), qualified(COPY), qualified(TABLE)));
            if (servers.isSharded()) {
                server.query("CREATE TABLE %s AS %s ENGINE = Distributed(main, %s, %s, intDiv(n, 3))"
                        .formatted(qualified(name), qualified(TABLE), servers.database, TABLE));
            }
        }
        client = LockClient.builder()
                .serverUrl(owners().stream()
                        .map(server -> "127.0.0.1:" + server.port())
                        .collect(Collectors.joining(",", "http://", "/" + servers.database)))
                .protocol(servers.all.size() > 1 ? Protocol.KEEPER : Protocol.QUEUE)
                .build();
        loader = new Loader(client);
    }

    /** That which the workers load. */
    static String nameOn(Servers servers) {
        return servers.isSharded() ? "all_" + TABLE : TABLE;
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
        // Of shards, the first replicas together, and then the second ones.
        for (int i = 0; i < owners().size(); i++) {
            for (String table : List.of(TABLE, COPY)) {
                Map<Integer, List<Integer>> rows =
                        all.computeIfAbsent(table + " on replica " + i % 2, first -> new TreeMap<>());
                rowsOf(owners().get(i), table)
                        .forEach((file, numbers) -> rows.computeIfAbsent(file, first -> new ArrayList<>())
                                .addAll(numbers));
            }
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
        return loader.list(name, "")
                .filter(load -> load.outcome() == LoadRecord.Outcome.IN_DOUBT && !waitsForReplica(load.reason()))
                .toList();
    }

    /** Looks for the rows of each undecided part, and has only those published that are missing. */
    void settle(LoadRecord load) throws InterruptedException {
        for (String part :
                load.reason().replaceAll(".*Undecided: \\[(.*?)].*", "$1").split(", ", -1)) {
            LocalClickHouse server = servers.all.get(part.startsWith("2/") ? 2 : 0);
            String own = part.substring(part.indexOf('/') + 1);
            String table = isOfCopy(load, own) ? COPY : TABLE;
            catchUp(server, table);
            String count = server.query("SELECT count() FROM %s WHERE file = %s AND _partition_id = '%s'"
                    .formatted(qualified(table), load.id(), own.replaceAll("^t\\d+:|_.*", "")));
            loader.settle(name, load.id(), part, count.equals("0") ? Settlement.PUBLISH : Settlement.ALREADY_LOADED);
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
