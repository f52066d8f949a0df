package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.catalog.TableParts;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Manifest;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.SideBySide;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes a workspace's replicated tables, brings their rows to a second replica, and drops them wherever they are. */
record ReplicaStaging(LoadCatalog catalog, Server home, Replicas replicas) {
    /** A repeated attach of a file's parts to the head must be skipped, whatever the target's own window is. */
    private static final String SETTINGS =
            ", max_replicated_merges_in_queue = 0, replicated_deduplication_window = 10000, replicated_deduplication_window_seconds = 3600";

    private static final Duration LONGEST_DDL_LAG = Duration.ofSeconds(45);
    /** Waits for each replica that is up. The statement then fails if one is down, though it has done its work. */
    private static final Map<String, String> AWAIT_ACTIVE =
            Map.of("alter_sync", "2", "replication_wait_for_inactive_replica_timeout", "0");

    void create(TableName copy, Described table, String settings, String comment) {
        catalog.server()
                .execute("CREATE TABLE IF NOT EXISTS " + copy.sql() + " AS "
                        + table.name().sql() + " ENGINE = "
                        + ReplicatedEngine.of(table.engineClause())
                                .at(
                                        catalog.shard().isEmpty() ? copy : copy.beside(catalog.shard()),
                                        "{server_uuid}",
                                        catalog.kind())
                        + ", "
                        + settings
                        + SETTINGS + comment);
    }

    private boolean sharesItsDdl() {
        return catalog.kind() == LoadCatalog.Kind.REPLICATED_DATABASE;
    }

    List<Replicas.Peer> peers(TableRef table) {
        return replicas.peers(home, table, Replicas.active(catalog, table.name()));
    }

    /** None unless the table is replicated. */
    List<Replicas.Peer> peersOf(TableName table) {
        return replicated(table).map(this::peers).orElse(List.of());
    }

    private Optional<TableRef> replicated(TableName table) {
        return Described.byName(catalog, table).filter(Described::isReplicated).map(Described::table);
    }

    /** Whether a replica is up that gets the workspace's tables, while this node can ask none. */
    boolean hasOnlyUnlistedPeers(TableName target) {
        if (!sharesItsDdl()) {
            return false;
        }
        TableRef table = replicated(target).orElse(null);
        if (table == null) {
            return false;
        }
        Replicas.Active active = Replicas.active(catalog, target);
        return active.hasOthers() && replicas.peers(home, table, active).isEmpty();
    }

    /** Where no second replica can be asked for its parts, each insert waits for one. */
    Map<String, String> prepareToFill(TableName target, List<TableName> copies) throws InterruptedException {
        if (!hasOnlyUnlistedPeers(target)) {
            return Map.of();
        }
        AtomicBoolean twoAreUp = new AtomicBoolean();
        Polling.until(
                LONGEST_DDL_LAG,
                "A second replica is up, but has not created " + copies.get(0)
                        + "; see its system.distributed_ddl_queue",
                () -> {
                    twoAreUp.set(copies.stream()
                            .allMatch(copy -> Replicas.active(catalog, copy).hasOthers()));
                    return twoAreUp.get() || !Replicas.active(catalog, target).hasOthers();
                });
        return Replicas.quorumIf(twoAreUp.get());
    }

    void gather(TableName target, TableName from, Set<String> partitions, TableName into) {
        boolean waits = hasOnlyUnlistedPeers(target);
        for (String partition : partitions) {
            attach(into, Sql.literal(partition), from, waits);
        }
    }

    /** Returns once each replica that is up has begun all that was attached to the table before, and so has cloned its own staged parts. */
    void awaitUnlisted(TableName table, TableName source) {
        attach(table, "'none'", source, true);
    }

    private void attach(TableName into, String partition, TableName from, boolean awaitsActive) {
        String sql = Alters.onlyIf(catalog.isThisServer()) + "ALTER TABLE " + into.sql() + " ATTACH PARTITION ID "
                + partition + " FROM " + from.sql();
        Map<String, String> settings = new HashMap<>(Alters.settings(catalog.server()));
        if (!awaitsActive) {
            catalog.server().execute(sql, settings);
            return;
        }
        settings.putAll(AWAIT_ACTIVE);
        try {
            // The server itself would wait for ever for a replica that is up and has its queues stopped.
            catalog.server().executeBriefly(sql, settings);
        } catch (StoreException e) {
            if (e.code() != ErrorCodes.UNFINISHED) {
                throw e;
            }
        }
    }

    /** Has the listed replicas fetch each part as it is written, as those of a replicated database do by themselves. */
    void startCopying(Workspace workspace, Feed feed) {
        if (!sharesItsDdl() && feed.into().keepsRows()) {
            for (Replicas.Peer peer : peers(feed.into())) {
                Replicas.quietly(
                        () -> replicas.on(peer.server()).staging().join(workspace, feed.source(), feed.into()));
            }
        }
    }

    /** Gives each listed replica that is up its own copy of the staging tables, and returns once one has their rows. */
    void secure(Workspace workspace, List<Feed> feeds) throws InterruptedException {
        List<TableName> sources =
                feeds.stream().map(feed -> workspace.source(feed.source())).toList();
        Function<TableName, Contents> staged = new TableParts(catalog).contents(sources, catalog.stillHas(workspace));
        List<Feed> filled = feeds.stream()
                .filter(feed -> feed.into().keepsRows()
                        && staged.apply(workspace.source(feed.source())).rows() > 0)
                .toList();
        if (filled.isEmpty()) {
            return;
        }
        Set<Server> joined = new HashSet<>();
        replicas.awaitOne(
                () -> peers(filled.get(0).into()),
                "the rows of the " + workspace.load().describe(),
                peer -> {
                    ReplicaStaging there = peer.staging();
                    if (!joined.contains(there.home)) {
                        peer.openRejectsFor(
                                filled.stream().map(feed -> feed.into().name()).toList());
                        filled.forEach(feed -> there.join(workspace, feed.source(), feed.into()));
                        joined.add(there.home);
                    }
                    Function<TableName, Contents> fetched =
                            new TableParts(there.catalog).contents(sources, there.catalog.isThisServer());
                    List<TableName> lacking = filled.stream()
                            .map(feed -> workspace.source(feed.source()))
                            .filter(source -> fetched.apply(source).rows()
                                    != staged.apply(source).rows())
                            .toList();
                    if (lacking.isEmpty()) {
                        return Replicas.Copy.HAS_IT;
                    }
                    return there.isFetching(lacking) ? Replicas.Copy.IS_FETCHING : Replicas.Copy.LACKS_IT;
                });
    }

    private boolean isFetching(List<TableName> tables) {
        return !catalog.server()
                .query(
                        "SELECT 1 FROM system.replication_queue WHERE is_currently_executing AND last_exception = '' AND "
                                + LoadCatalog.among("table", tables),
                        row -> true)
                .isEmpty();
    }

    /** Makes this server a replica of a staging table, which then fetches its parts. A replicated database does so by itself. */
    private void join(Workspace workspace, int source, TableRef into) {
        if (!sharesItsDdl()) {
            Described table = Described.byIdentity(catalog, into.name(), into.identity())
                    .orElseThrow(() -> StoreException.refused("Table " + into.name() + " is missing on "
                            + home.describe() + ". Create it on every replica"));
            create(
                    workspace.source(source),
                    table,
                    CatalogStore.FOR_PUBLISHING,
                    " COMMENT " + Sql.literal(new Manifest(workspace.load(), null).text()));
        }
    }

    /** Returns once this replica has all of a move's staged parts. */
    void fetch(Workspace workspace, Plan.Move move) throws InterruptedException {
        TableName source = workspace.source(move.source());
        Duration patience = Backlog.patienceWith(workspace);
        String fix = ". Start that replica, or run cleanup with it in the URL";
        if (!Polling.within(
                sharesItsDdl() ? patience : Duration.ZERO,
                () -> Described.byName(catalog, source).isPresent())) {
            if (sharesItsDdl()) {
                throw new OutOfReach("this replica has not yet created " + source + ", which has its rows" + fix);
            }
            try {
                join(workspace, move.source(), new TableRef(move.into(), move.identity(), true));
            } catch (StoreException e) {
                if (!ErrorCodes.DIFFERS_FROM_KEEPERS.contains(e.code())) {
                    throw e;
                }
                throw new OutOfReach(
                        "its rows are on another replica, and " + move.into() + " has been altered since" + fix);
            }
            patience = Backlog.LONGEST_STALL;
        }
        while (!Polling.within(patience, () -> Backlog.of(catalog, source).isEmpty())) {
            if (!isFetching(List.of(source))) {
                throw new OutOfReach(
                        "its staged rows are only on a replica from which this one cannot fetch them" + fix);
            }
            patience = Backlog.LONGEST_STALL;
        }
    }

    /**
     * Drops the tables of the target's workspaces that have no head, here and on each listed replica that is up. A head is made
     * before its tables and never again, so those are left over, whoever made them.
     */
    void dropHeadless(TableName target) {
        dropHeadlessOn(catalog, target);
        if (!sharesItsDdl() && replicas.servers().size() > 1) {
            Replicas.quietly(() -> SideBySide.map(peersOf(catalog.ledger().name()), peer -> {
                Replicas.quietly(() -> dropHeadlessOn(replicas.on(peer.server()).catalog(), target));
                return peer;
            }));
        }
    }

    private void dropHeadlessOn(LoadCatalog replica, TableName target) {
        List<Workspace> found = LoadCatalog.list(replica.server(), replica.lockTable()).workspaces().stream()
                .filter(each -> each.kind() != Workspace.Kind.ONE_SERVER
                        && each.load().target().equals(target))
                .toList();
        if (!found.isEmpty()) {
            Commits commits = new Commits(replica);
            // A replica has seen whatever Keeper had before its replicated tables were made, but not before others.
            if (found.stream().anyMatch(each -> each.kind() == Workspace.Kind.SHARE_OF_ONE_SERVER)) {
                commits.catchUp();
            }
            Set<TableName> alive =
                    commits.heads(target).stream().map(Workspace::stem).collect(Collectors.toSet());
            found.stream()
                    .filter(each -> !alive.contains(each.whole().stem()))
                    .forEach(each -> replica.dropAll(
                            each,
                            Stream.concat(each.others().stream(), Stream.ofNullable(each.head()))
                                    .toList(),
                            true));
        }
    }
}
