package io.github.clickhouselock.load.client;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockException;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.GraphReader;
import io.github.clickhouselock.load.catalog.Ledger;
import io.github.clickhouselock.load.catalog.LedgerWrites;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.IdSelection;
import io.github.clickhouselock.load.model.ListedLoad;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.TableLoads;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.replicas.ClusterTables;
import io.github.clickhouselock.load.replicas.ReplicatedStore;
import io.github.clickhouselock.load.run.Answer;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.Mending;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.shards.ShardedStore;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.Member;
import io.github.clickhouselock.load.stage.Source;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a {@code Loader} does, in the loader's own types and with its own exceptions. Thread-safe. */
public final class Loads {
    private static final Logger LOG = LoggerFactory.getLogger(LoadAttempt.LOGGER);
    /** For work of a few statements, which should not keep a table's loads out for long if it dies. */
    private static final Duration SHORT_LEASE = Duration.ofSeconds(30);

    private final LockClient client;
    private final OwnServers servers;
    private final Placements placements;
    private final TargetResolver resolver;

    private final LoadWatch watch;
    private final Cleanup cleanup;
    private final Attempts attempts;
    private final AppendLines lines;

    private interface Change<T> {
        T apply(Mending mending, LoadCatalog catalog) throws InterruptedException;
    }

    public Loads(LockClient client, OwnServers servers) {
        this.client = client;
        this.servers = servers;
        placements = new Placements(client, servers);
        resolver = new TargetResolver(servers, placements);
        watch = new LoadWatch(client.internals().events(), this::lockName);
        cleanup = new Cleanup(servers, placements, watch, this::briefLocks);
        attempts = new Attempts(client, servers, resolver, watch, cleanup);
        lines = new AppendLines(attempts, servers.threads());
    }

    public LoadWatch watch() {
        return watch;
    }

    public AppendLines lines() {
        return lines;
    }

    public TableName target(String table) {
        return TargetNames.parse(table, servers.lockTable().database());
    }

    public String lockName(TableName target) {
        return TargetNames.lockName(target, servers.lockTable().database());
    }

    /**
     * Returns each body's tally, or nothing if they were skipped.
     *
     * @throws BadData with a whole sentence, once the ledger has the rejection
     */
    public List<Tally> load(LoadOptions options, List<Source> bodies, @Nullable Lease held)
            throws InterruptedException {
        return attempts.load(
                options, bodies.stream().map(body -> new Member(options, body)).toList(), held);
    }

    /** Empty if every record is at or below its position. */
    public Optional<Tally> loadBatch(LoadOptions options, List<TopicRecord> records, @Nullable Lease held)
            throws InterruptedException {
        return new BatchLoad(attempts, options, records).run(held);
    }

    public List<String> check(LoadOptions options, Source body) throws InterruptedException {
        return attempts.check(options, new Member(options, body));
    }

    /** So that an operator on another machine sees it. The table itself may be missing. */
    public void noteFailure(String table, String reason) {
        try {
            TableName target = target(table);
            LoadCatalog catalog = placements.open(placements.forNotes(target)).catalog();
            catalog.server().execute(new LedgerWrites(catalog, target).failed(client.owner(), reason));
        } catch (StoreException | LockException | Server.ForeignConnection e) {
            LOG.debug("Could not put a failure of a load into {} into the ledger", Text.quote(table), e);
        }
    }

    /** Each table that a ledger or a workspace names. */
    public List<TableLoads> tables() {
        Map<String, TableLoads> tables = new TreeMap<>();
        Set<TableName> counted = new HashSet<>();
        servers.answers(server -> Stream.of(
                                LoadCatalog.ledgerOf(servers.lockTable()).tables(server),
                                LoadCatalog.list(server, servers.lockTable()).hasCommits()
                                        ? ClusterTables.ledgerOf(servers.lockTable())
                                                .tables(server)
                                        : List.<TableLoads>of(),
                                placements.workspaces(server).stream()
                                        .filter(each -> each.isCommitted() && counted.add(each.stem()))
                                        .map(each -> new TableLoads(
                                                TargetNames.qualified(
                                                        each.load().target()),
                                                null,
                                                null,
                                                "",
                                                1))
                                        .toList())
                        .flatMap(List::stream)
                        .toList())
                .values()
                .forEach(found -> found.forEach(each -> tables.merge(each.table(), each, TableLoads::and)));
        return List.copyOf(tables.values());
    }

    /** After a failure, which may be due to something that has changed. */
    public void lookAfreshAt(TableName target) {
        resolver.forget(target);
    }

    public Stream<ListedLoad> list(TableName target, String idPrefix) {
        Placements.Place place = placements.of(target);
        List<ListedLoad> unfinished = unfinished(placements.workspaces(place.server()), target)
                .filter(load -> load.id().startsWith(idPrefix))
                .toList();
        return Stream.concat(unfinished.stream(), ledger(place, target).list(place.server(), target, idPrefix));
    }

    /** That of replicas is read only once this one has all of it. */
    private Ledger ledger(Placements.Place place, @Nullable TableName target) {
        if (!place.hasClustersLedger()) {
            return LoadCatalog.ledgerOf(servers.lockTable());
        }
        ReplicatedStore store = (ReplicatedStore) placements.open(place);
        store.awaitLedger(target);
        return store.catalog().ledger();
    }

    /** Of one table, or of all. */
    public List<ListedLoad> latest(@Nullable TableName target, int most) {
        // Each replica has the same loads into replicated tables.
        return servers
                .answers(server -> {
                    List<ListedLoad> loads = new ArrayList<>(
                            unfinished(placements.workspaces(server), target).toList());
                    loads.addAll(ledger(new Placements.Place(server, Workspace.Kind.ONE_SERVER), target)
                            .newest(server, target, most));
                    if (most > 0
                            && LoadCatalog.list(server, servers.lockTable()).hasCommits()) {
                        loads.addAll(ledger(new Placements.Place(server, Workspace.Kind.REPLICAS), target)
                                .newest(server, target, most));
                    }
                    return loads;
                })
                .values()
                .stream()
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    private static Stream<ListedLoad> unfinished(List<Workspace> workspaces, @Nullable TableName target) {
        return workspaces.stream()
                .filter(workspace -> workspace.head() != null
                        && (target == null || workspace.load().target().equals(target)))
                .flatMap(Workspace::listed);
    }

    public List<String> viewsOf(TableName target) {
        CatalogStore store = placements.open(placements.of(target));
        if (store instanceof ShardedStore shards) {
            return shards.graphsOf(
                            target,
                            Mode.APPEND,
                            (catalog, local) -> graphOf(catalog, local).orElseThrow(() -> Placements.missing(local)))
                    .get(0)
                    .viewsAndTheirTables();
        }
        return graphOf(store.catalog(), target)
                .map(TargetGraph::viewsAndTheirTables)
                .orElse(List.of());
    }

    private static Optional<TargetGraph> graphOf(LoadCatalog catalog, TableName table) {
        return Described.byName(catalog, table).map(found -> GraphReader.read(catalog, found, Mode.APPEND));
    }

    public long forget(TableName target, IdSelection ids) throws InterruptedException {
        return mend(
                target,
                (mending, catalog) -> mending.forget(ids, () -> catalog.ledger().countLoaded(catalog, target, ids)));
    }

    public boolean settle(TableName target, String id, @Nullable String part, Answer answer)
            throws InterruptedException {
        return mend(target, (mending, catalog) -> mending.settle(id, answer, part));
    }

    private <T> T mend(TableName target, Change<T> change) throws InterruptedException {
        ClientLocks locks = briefLocks();
        CatalogStore store = resolver.forMending(target, locks);
        try (TableLock lock = locks.lock(target)) {
            return change.apply(new Mending(store, lock, target), store.catalog());
        }
    }

    private ClientLocks briefLocks() {
        return new ClientLocks(
                client, servers.lockTable().database(), Defaults.duration(Defaults.TIMEOUT), SHORT_LEASE, null);
    }

    /** For the table with this lock, or for every table. */
    public void cleanup(String lockName) throws InterruptedException {
        cleanup.run(lockName);
    }
}
