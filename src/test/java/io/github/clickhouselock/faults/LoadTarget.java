package io.github.clickhouselock.faults;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.Settlement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The table that a run loads, with its view, on the first server alone; and what an operator does to them. */
final class LoadTarget implements AutoCloseable {
    static final String TABLE = "events";
    static final String COPY = "events_copy";

    private final Servers servers;
    private final LockClient client;
    private final Loader loader;

    LoadTarget(Servers servers) {
        this.servers = servers;
        String table = "CREATE TABLE %s (file UInt32, n UInt8) ENGINE = MergeTree PARTITION BY n %% %d ORDER BY file";
        servers.query(table.formatted(qualified(TABLE), 3));
        servers.query(table.formatted(qualified(COPY), 2));
        servers.query("CREATE MATERIALIZED VIEW %s TO %s AS SELECT file, n FROM %s"
                .formatted(qualified("to_copy"), qualified(COPY), qualified(TABLE)));
        client = servers.client(servers.all.get(0));
        loader = new Loader(client);
    }

    /** For the table and for the view: each file's row numbers, in order and with any repeats. */
    Map<String, Map<Integer, List<Integer>>> rows() {
        return Map.of(TABLE, rowsOf(TABLE), COPY, rowsOf(COPY));
    }

    private Map<Integer, List<Integer>> rowsOf(String table) {
        Map<Integer, List<Integer>> rows = new TreeMap<>();
        servers.query("SELECT file, n FROM " + qualified(table) + " ORDER BY n")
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
                .filter(load -> load.outcome() == LoadRecord.Outcome.IN_DOUBT)
                .toList();
    }

    /** Looks for the rows of each undecided part, and has only those published that are missing. */
    void settle(LoadRecord load) throws InterruptedException {
        for (String part :
                load.reason().replaceAll(".*Undecided: \\[(.*?)].*", "$1").split(", ", -1)) {
            String count = servers.query("SELECT count() FROM %s WHERE file = %s AND _partition_id = '%s'"
                    .formatted(
                            qualified(part.contains(":") ? COPY : TABLE),
                            load.id(),
                            part.replaceAll("^t\\d+:|_.*", "")));
            loader.settle(TABLE, load.id(), part, count.equals("0") ? Settlement.PUBLISH : Settlement.ALREADY_LOADED);
        }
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
