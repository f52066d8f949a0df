package io.github.clickhouselock.load.replicas;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.ReplicationLog;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What one replica has yet to do to a table, as of a moment after it was asked. Read a table's parts after this, because an entry
 * leaves the backlog only once its parts are there.
 *
 * @param toFetch parts that other replicas have, with one row each, since their size is unknown
 * @param hasRanges whether it has yet to attach, replace or drop parts, of which it tells nothing
 * @param hasDrops whether some of those only drop
 * @param isRecovering whether it has yet to get back parts that it once had, or to clone another replica
 * @param isWorking whether it is busy with an entry that has not failed before
 */
record Backlog(
        List<Part> toFetch,
        boolean hasRanges,
        boolean hasDrops,
        boolean isRecovering,
        boolean isWorking,
        ReplicationLog log) {
    private static final Pattern PART = Pattern.compile("([^_]+)_(\\d+)_(\\d+)_(\\d+)(?:_(\\d+))?");

    /** For which a replica may make no headway before a load is left for later. */
    static final Duration LONGEST_STALL = Duration.ofSeconds(5);
    /** A replica that is merely busy is through with its backlog by then. */
    private static final Duration USUAL_LAG = Duration.ofSeconds(2);

    private record Entry(String type, String part, boolean hasSource, boolean isWorking) {}

    static Backlog of(LoadCatalog replica, TableName table) {
        Server server = replica.server();
        String which = LoadCatalog.among("table", List.of(table)) + " AND " + replica.isThisServer();
        // Unlike the other ways to sync, this one does not wait for a part whose only replica is down.
        server.execute(
                Alters.onlyIf(replica.isThisServer()) + "SYSTEM SYNC REPLICA " + table.sql() + " PULL",
                Alters.settings(server));
        List<Entry> entries = server.query(
                "SELECT type, new_part_name, toUInt8(source_replica != ''), toUInt8(is_currently_executing AND last_exception = '')"
                        + " FROM system.replication_queue WHERE type IN ('GET_PART', 'ATTACH_PART', 'REPLACE_RANGE', 'DROP_RANGE', 'DROP_PART') AND "
                        + which,
                row -> new Entry(row.getString(1), row.getString(2), row.getInt(3) == 1, row.getInt(4) == 1));
        // A part that is given up as lost leaves the backlog, so this count is read afterwards.
        ReplicationLog log = server
                .query(
                        "SELECT toInt64(log_max_index), toInt64(lost_part_count) FROM system.replicas WHERE NOT is_readonly AND zookeeper_exception = '' AND "
                                + which,
                        row -> new ReplicationLog(row.getLong(1), row.getLong(2)))
                .stream()
                .findFirst()
                .orElseThrow(() -> Replicas.readOnly(replica, table));
        Map<Boolean, List<Entry>> isFetch = entries.stream()
                .collect(Collectors.partitioningBy(
                        entry -> List.of("GET_PART", "ATTACH_PART").contains(entry.type())));
        List<Entry> fetches = isFetch.getOrDefault(true, List.of());
        return new Backlog(
                fetches.stream().flatMap(entry -> part(entry.part()).stream()).toList(),
                !isFetch.getOrDefault(false, List.of()).isEmpty(),
                entries.stream().anyMatch(entry -> entry.type().startsWith("DROP")),
                fetches.stream().anyMatch(entry -> !entry.hasSource()),
                entries.stream().anyMatch(Entry::isWorking),
                log);
    }

    /** None with a load that has been waited for before, or every later load would wait too. */
    static Duration patienceWith(Workspace workspace) {
        return workspace.isInDoubt() ? Duration.ZERO : LONGEST_STALL;
    }

    /** After a short wait for the entries that tell nothing. */
    static Backlog settled(LoadCatalog catalog, TableName table) {
        AtomicReference<Backlog> latest = new AtomicReference<>();
        try {
            Polling.within(USUAL_LAG, () -> {
                latest.set(Backlog.of(catalog, table));
                return !requireNonNull(latest.get()).hasRanges();
            });
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        Backlog backlog = requireNonNull(latest.get());
        if (backlog.hasDrops()) {
            // The table may have been emptied. Unlike an attach, that needs no other replica, so it ends by itself.
            throw Contents.behind(table);
        }
        return backlog;
    }

    // Its blocks are numbered as those that the replica has.
    private static Optional<Part> part(String name) {
        Matcher part = PART.matcher(name);
        if (!part.matches() || name.startsWith("patch-")) {
            return Optional.empty();
        }
        long first = Long.parseLong(part.group(2)) + 1;
        long version = part.group(5) == null ? first : Long.parseLong(part.group(5)) + 1;
        return Optional.of(new Part(
                part.group(1),
                name,
                1,
                first,
                Long.parseLong(part.group(3)) + 1,
                version,
                Integer.parseInt(part.group(4)),
                "",
                "",
                true,
                0));
    }

    boolean isEmpty() {
        return toFetch.isEmpty() && !hasRanges;
    }

    /** What the table has once this is done, as far as that is known. */
    Contents addTo(Contents present) {
        NavigableMap<String, Contents.Partition> all = new TreeMap<>(present.partitions());
        toFetch.forEach(part -> all.merge(part.partition(), Contents.Partition.of(part), Contents.Partition::and));
        long blocks = all.values().stream()
                .mapToLong(Contents.Partition::highestBlock)
                .sum();
        return new Contents(all, new ReplicationLog(log.writes() + blocks, log.lostParts()), hasRanges);
    }
}
