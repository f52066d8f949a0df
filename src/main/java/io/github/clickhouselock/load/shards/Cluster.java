package io.github.clickhouselock.load.shards;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A cluster as one server's configuration has it. */
record Cluster(String name, List<Replica> replicas) {
    /** {@code isThisServer} for the one whose configuration it is. */
    record Replica(int shard, long weight, String address, boolean isThisServer, boolean copiesItself) {}

    private static final Pattern MACRO = Pattern.compile("\\{(\\w+)}");

    /** The name may have macros. */
    static Cluster read(Server server, String name) {
        String expanded = MACRO.matcher(name)
                .replaceAll(macro -> Matcher.quoteReplacement(
                        server.query("SELECT getMacro(" + Sql.literal(macro.group(1)) + ")", row -> row.getString(1))
                                .get(0)));
        return new Cluster(
                expanded,
                server.query(
                        "SELECT shard_num, toInt64(shard_weight), concat(host_name, ':', toString(port)), is_local, ifNull(internal_replication, 0)"
                                + " FROM system.clusters WHERE cluster = " + Sql.literal(expanded)
                                + " ORDER BY shard_num, replica_num",
                        row -> new Replica(
                                row.getInt(1),
                                row.getLong(2),
                                row.getString(3),
                                row.getInt(4) == 1,
                                row.getInt(5) == 1)));
    }

    List<Integer> shards() {
        return replicas.stream().map(Replica::shard).distinct().toList();
    }

    List<Replica> replicasOf(int shard) {
        return replicas.stream().filter(replica -> replica.shard() == shard).toList();
    }

    boolean hasThisServerIn(int shard) {
        return replicasOf(shard).stream().anyMatch(Replica::isThisServer);
    }

    String describe(int shard) {
        return "shard " + shard + " of cluster " + Text.quote(name) + " ("
                + replicasOf(shard).stream()
                        .map(replica -> Text.oneLine(replica.address()))
                        .collect(Collectors.joining(", "))
                + ")";
    }
}
