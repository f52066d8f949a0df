package io.github.clickhouselock.load;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.Wiring;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Loads data into tables exactly once, through any crash of a node. Thread-safe; share one per {@link LockClient}.
 *
 * <pre>{@code
 * try (Loader loader = new Loader(locks)) {
 *     loader.load(LoadRequest.into("events"), LoadBody.file(Path.of("2025-01-31.csv")));
 * }
 * }</pre>
 *
 * <p>Every method that talks to ClickHouse throws {@code LockStoreException} when it fails, and one that needs a table's
 * lock throws {@code LockTimeoutException} if that stays busy. Calling it again is always safe.
 */
public final class Loader implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);
    /** For work of a few statements, which should not keep a table's loads out for long if it dies. */
    private static final Duration SHORT_LEASE = Duration.ofSeconds(30);

    private final LockClient client;
    private final Wiring wiring;
    private final Homes homes;

    private interface Work<T> {
        T run() throws InterruptedException;
    }

    /**
     * Contacts nothing. It has connections of its own, and does not close the client.
     *
     * @throws IllegalArgumentException unless it {@link #canUse} the client
     */
    public Loader(LockClient client) {
        this.client = client;
        wiring = client.internals().wiring();
        client.internals().requireTokens("A load");
        if (wiring.settings().isInMemory()) {
            throw new IllegalArgumentException(
                    "A load needs a real ClickHouse, and serverUrl=memory: has none; in tests, mock the endpoint or use the testkit");
        }
        homes = new Homes(client);
    }

    /** False under {@code classic}, and for {@code memory:}. */
    public static boolean canUse(LockClient client) {
        Wiring wiring = client.internals().wiring();
        return wiring.protocol().capabilities().limitation() == null
                && !wiring.settings().isInMemory();
    }

    /**
     * Loads the body, unless the ledger shows that it has been.
     *
     * @throws LoadRejectedException if the data is at fault
     * @throws LoadInDoubtException if an operator must decide on this load, or on one that is in its way. That includes a
     *     load that the ledger has, of a table that has been emptied or made anew since
     * @throws java.io.UncheckedIOException if the body cannot be read
     */
    public LoadResult load(LoadRequest request, LoadBody body) throws InterruptedException {
        return observed(request, List.of(body), null).get(0);
    }

    /**
     * Replaces partitions, or the table, with the rows of several files together: all of them are loaded, or none. Each has
     * its name as its id, and its own result.
     *
     * @throws IllegalArgumentException for an append, whose files are loaded one by one
     */
    public List<LoadResult> replace(LoadRequest request, List<LoadBody> files) throws InterruptedException {
        if (request.mode == LoadMode.APPEND || files.isEmpty()) {
            throw new IllegalArgumentException("A replacement needs a replace mode, and at least one file");
        }
        if (files.size() > 1
                && (request.id != null
                        || files.stream().map(file -> file.name).distinct().count() < files.size())) {
            throw new IllegalArgumentException(
                    "The files of a replacement each need a name of their own, which is their id");
        }
        return observed(request, files, null);
    }

    /** The same, for a caller who is the exclusive holder of the table's {@link #lockName lock}. */
    public LoadResult load(LoadRequest request, LoadBody body, Lease held) throws InterruptedException {
        String name = lockName(request.table);
        if (!held.name().equals(name) || !client.internals().isOwnExclusive(held)) {
            throw new IllegalArgumentException(
                    "A load into " + Text.quote(request.table) + " needs lock " + Text.quote(name)
                            + " for itself, so it cannot run under a shared one, one with permits, another client's, or another name");
        }
        return observed(request, List.of(body), held).get(0);
    }

    /**
     * Reads the body as a load would, and returns its first 100 problems, each with its line, its column and its cause. It
     * changes neither the table nor the ledger, and lists bad rows whatever {@code maxBadRows} allows.
     */
    public List<String> check(LoadRequest request, LoadBody body) throws InterruptedException {
        requireNamed(request, List.of(body));
        return explained(request.table, () -> new LoadAttempt(client, homes, request, List.of(body), null).check());
    }

    private static void requireNamed(LoadRequest request, List<LoadBody> bodies) {
        if (bodies.stream()
                .anyMatch(body -> body.name.isEmpty()
                        && (request.id == null || (request.format == null && body.query == null)))) {
            throw new IllegalArgumentException(
                    request.id == null
                            ? "A load that is not of a file needs an id, by which a second attempt is known; set loadId or --id"
                            : "A load that is not of a file needs a format, such as CSVWithNames or JSONEachRow");
        }
    }

    private List<LoadResult> observed(LoadRequest request, List<LoadBody> bodies, @Nullable Lease held)
            throws InterruptedException {
        requireNamed(request, bodies);
        long startedAt = System.nanoTime();
        String outcome = "failed";
        long rows = 0;
        try {
            List<LoadResult> results =
                    explained(request.table, () -> new LoadAttempt(client, homes, request, bodies, held).run());
            outcome = results.get(0).skipped() ? "skipped" : "loaded";
            rows = results.stream().mapToLong(LoadResult::rows).sum();
            return results;
        } catch (LoadRejectedException | LoadInDoubtException e) {
            outcome = e instanceof LoadRejectedException ? "rejected" : "in_doubt";
            throw e;
        } finally {
            wiring.events().loadEnded(request.table, outcome, rows, Duration.ofNanos(System.nanoTime() - startedAt));
        }
    }

    /** The lock under which a table's loads are published: its name, with its database unless that is the lock table's. */
    public String lockName(String table) {
        return reading(() -> homes.lockName(homes.target(table)));
    }

    /** A table's unfinished loads, and then its ledger by id, for ids that start with this text. It is read as the stream advances. */
    public Stream<LoadRecord> list(String table, String idPrefix) {
        Iterator<LoadRecord> records = reading(() -> {
            TableName target = homes.target(table);
            Server server = homes.serverOf(target);
            return Stream.concat(
                            unfinished(server, target).filter(load -> load.id().startsWith(idPrefix)),
                            Home.ledgerOf(homes.lockTable()).list(server, target, idPrefix))
                    .iterator();
        });
        return Stream.generate(() ->
                        reading(() -> records.hasNext() ? Optional.of(records.next()) : Optional.<LoadRecord>empty()))
                .takeWhile(Optional::isPresent)
                .map(Optional::orElseThrow);
    }

    /** The unfinished loads of a table, or of every table for {@code *}, and then the newest {@code most} that have ended. */
    public List<LoadRecord> latest(String table, int most) {
        return reading(() -> {
            TableName target = table.equals("*") ? null : homes.target(table);
            return homes
                    .answers(server -> Stream.concat(
                                    unfinished(server, target),
                                    Home.ledgerOf(homes.lockTable()).newest(server, target, most).stream())
                            .toList())
                    .values()
                    .stream()
                    .flatMap(List::stream)
                    .toList();
        });
    }

    private Stream<LoadRecord> unfinished(Server server, @Nullable TableName target) {
        return Home.workspaces(server, homes.lockTable()).stream()
                .filter(workspace -> workspace.head() != null
                        && (target == null || workspace.load().target().equals(target)))
                .flatMap(Workspace::asRecords);
    }

    /** Lets an id be loaded again. Its rows stay in the table. False if it was not loaded. */
    public boolean forget(String table, String id) throws InterruptedException {
        return mend(table, mending -> mending.forget(new Ledger.Selection(id, false))) > 0;
    }

    /** The same for every id that starts with this text, which may be empty. Returns how many were loaded. */
    public long forgetAll(String table, String idPrefix) throws InterruptedException {
        return mend(table, mending -> mending.forget(new Ledger.Selection(idPrefix, true)));
    }

    /**
     * Not API: for an operator, the tables that a table's views fill.
     *
     * @hidden
     */
    public List<String> viewsOf(String table) {
        return reading(() -> {
            TableName target = homes.target(table);
            Home home = homes.open(homes.serverOf(target));
            return Described.byName(home, target)
                    .map(found -> ShapeReader.read(home, found, LoadMode.APPEND).viewsAndTheirTables())
                    .orElse(List.of());
        });
    }

    /** Ends the doubt about a load. False if there is none. */
    public boolean settle(String table, String id, Settlement settlement) throws InterruptedException {
        return mend(table, mending -> mending.settle(id, settlement, null));
    }

    /** Decides one of the undecided parts that the doubt lists. The load ends with the last. False if there is no doubt. */
    public boolean settle(String table, String id, String part, Settlement settlement) throws InterruptedException {
        return mend(table, mending -> mending.settle(id, settlement, part));
    }

    private interface Change<T> {
        T apply(Mending mending) throws InterruptedException;
    }

    private <T> T mend(String table, Change<T> change) throws InterruptedException {
        return explained(table, () -> {
            TableName target = homes.target(table);
            LoadRequest terms = LoadRequest.into(table).withLease(SHORT_LEASE);
            Home home = homes.forMending(target, terms);
            try (TableLock lock = TableLock.own(client, client.acquire(terms.lock(homes.lockName(target))))) {
                return change.apply(new Mending(home, lock, target));
            }
        });
    }

    /**
     * Finishes or drops what dead nodes left of their loads into the table with this {@link #lockName lock}, or into every
     * table for {@code *}. It leaves a table whose lock is busy for the next time.
     */
    public void cleanup(String lockName) throws InterruptedException {
        try {
            for (var found : homes.answers(server -> Home.workspaces(server, homes.lockTable()))
                    .entrySet()) {
                List<Workspace> left = found.getValue().stream()
                        .filter(each -> !each.isInDoubt()
                                && (lockName.equals("*")
                                        || lockName.equals(
                                                homes.lockName(each.load().target()))))
                        .filter(each -> !client.status(each.livenessLock()).isLocked())
                        .toList();
                if (!left.isEmpty()) {
                    cleanup(homes.open(found.getKey()), left);
                }
            }
        } catch (Server.ForeignConnection e) {
            LOG.debug("This client cannot load, so it leaves what other nodes' loads left", e);
        } catch (StoreException e) {
            throw wiring.failure(e);
        }
    }

    private void cleanup(Home home, List<Workspace> left) throws InterruptedException {
        new Sweeper(home, client).sweep(left);
        List<StoreException> failures = new ArrayList<>();
        for (TableName target : left.stream()
                .filter(Workspace::isDue)
                .map(each -> each.load().target())
                .distinct()
                .toList()) {
            Optional<Lease> lease =
                    client.tryAcquire(LockRequest.of(homes.lockName(target)).withLease(SHORT_LEASE));
            if (lease.isPresent()) {
                try (TableLock lock = TableLock.own(client, lease.get())) {
                    new Recovery(home, lock).finishAll(Home.Question.about(target, List.of()));
                } catch (StoreException e) {
                    // One table, such as another team's, must not keep the others waiting.
                    failures.add(e);
                }
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
    }

    private <T> T explained(String table, Work<T> work) throws InterruptedException {
        TableName target = reading(() -> homes.target(table));
        try {
            return work.run();
        } catch (StoreException e) {
            homes.forget(target);
            if (Thread.interrupted()) {
                throw new InterruptedException(e.getMessage());
            }
            throw wiring.failure(e);
        } catch (LockLostException e) {
            throw wiring.failure(StoreException.unavailable(e.getMessage() + ". Try again"));
        }
    }

    private <T> T reading(Supplier<T> read) {
        try {
            return read.get();
        } catch (StoreException e) {
            throw wiring.failure(e);
        }
    }

    /** A load that is under way then fails, and is finished or dropped by the next. */
    @Override
    public void close() {
        homes.close();
    }
}
