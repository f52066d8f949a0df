package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.load.client.Append;
import io.github.clickhouselock.load.client.Loads;
import io.github.clickhouselock.load.client.Outcomes;
import io.github.clickhouselock.load.model.IdSelection;
import io.github.clickhouselock.load.model.ListedLoad;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.run.Answer;
import io.github.clickhouselock.load.stage.Source;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.wiring.OwnServers;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
    private final OwnServers servers;
    private final Loads loads;

    private final Outcomes outcomes;

    /**
     * Contacts nothing. It has connections of its own, and does not close the client.
     *
     * @throws IllegalArgumentException unless it {@link #canUse} the client
     */
    public Loader(LockClient client) {
        client.internals().requireTokens("A load");
        if (client.internals().isInMemory()) {
            throw new IllegalArgumentException(
                    "A load needs a real ClickHouse, and serverUrl=memory: has none; in tests, mock the endpoint or use the testkit");
        }
        servers = client.internals().ownServers("load");
        loads = new Loads(client, servers);
        outcomes = new Outcomes(client, servers, loads, LoadRejectedException::new, LoadInDoubtException::new);
    }

    /** False under {@code classic}, and for {@code memory:}. */
    public static boolean canUse(LockClient client) {
        return client.internals().hasTokens() && !client.internals().isInMemory();
    }

    /**
     * Loads the body, unless the ledger shows that it has been. Small appends that wait for one table share a commit, and each
     * has its own outcome.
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
                        || files.stream()
                                        .map(file -> file.source.name())
                                        .distinct()
                                        .count()
                                < files.size())) {
            throw new IllegalArgumentException(
                    "The files of a replacement each need a name of their own, which is their id");
        }
        return observed(request, files, null);
    }

    /** The same, for a caller who is the exclusive holder of the table's {@link #lockName lock}. */
    public LoadResult load(LoadRequest request, LoadBody body, Lease held) throws InterruptedException {
        outcomes.requireOwn(request.table, held);
        return observed(request, List.of(body), held).get(0);
    }

    /**
     * Reads the body as a load would, and returns its first 100 problems, each with its line, its column and its cause. It
     * changes neither the table nor the ledger, and lists bad rows whatever {@code maxBadRows} allows.
     */
    public List<String> check(LoadRequest request, LoadBody body) throws InterruptedException {
        requireNamed(request, List.of(body));
        return outcomes.explained(request.table, target -> loads.check(request.options(), body.source));
    }

    static void requireNamed(LoadRequest request, List<LoadBody> bodies) {
        if (bodies.stream()
                .anyMatch(body -> body.source.name().isEmpty()
                        && (request.id == null || (request.format == null && body.source.query() == null)))) {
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
        if (held == null && bodies.size() == 1 && Feeds.canShare(request, bodies.get(0))) {
            Append append = new Append(request.options(), bodies.get(0).source);
            return results(1, outcomes.observed(append, startedAt, target -> {
                loads.lines().load(append);
                return true;
            }));
        }
        List<Source> sources = bodies.stream().map(body -> body.source).toList();
        List<String> ids = sources.stream()
                .map(source -> requireNonNullElse(request.id, source.name()))
                .toList();
        return results(
                bodies.size(),
                outcomes.observed(
                        request.table, ids, startedAt, target -> loads.load(request.options(), sources, held)));
    }

    /** With no tallies, so many bodies were skipped. */
    static List<LoadResult> results(int bodies, List<Tally> loaded) {
        return loaded.isEmpty()
                ? Collections.nCopies(bodies, new LoadResult(true, 0))
                : loaded.stream()
                        .map(each -> new LoadResult(false, each.rows(), each.badRows()))
                        .toList();
    }

    /**
     * Not API.
     *
     * @hidden
     */
    public Feeds feeds() {
        return new Feeds(loads, outcomes);
    }

    /** The lock under which a table's loads are published: its name, with its database unless that is the lock table's. */
    public String lockName(String table) {
        return outcomes.reading(() -> loads.lockName(loads.target(table)));
    }

    /** A table's unfinished loads, and then its ledger by id, for ids that start with this text. It is read as the stream advances. */
    public Stream<LoadRecord> list(String table, String idPrefix) {
        Iterator<LoadRecord> records = outcomes.reading(() ->
                loads.list(loads.target(table), idPrefix).map(Loader::asRecord).iterator());
        return Stream.generate(() -> outcomes.reading(
                        () -> records.hasNext() ? Optional.of(records.next()) : Optional.<LoadRecord>empty()))
                .takeWhile(Optional::isPresent)
                .map(Optional::orElseThrow);
    }

    /** The unfinished loads of a table, or of every table for {@code *}, and then the newest {@code most} that have ended. */
    public List<LoadRecord> latest(String table, int most) {
        return outcomes.reading(() -> loads.latest(table.equals("*") ? null : loads.target(table), most)).stream()
                .map(Loader::asRecord)
                .toList();
    }

    private static LoadRecord asRecord(ListedLoad load) {
        return new LoadRecord(
                load.table(),
                load.id(),
                LoadRecord.Outcome.valueOf(load.outcome()),
                LoadMode.valueOf(load.mode().name()),
                load.rows(),
                load.bytes(),
                load.digest(),
                load.reason(),
                load.owner(),
                Instant.EPOCH.plus(load.startedAt(), ChronoUnit.MICROS),
                load.endedAt() == 0 ? null : Instant.EPOCH.plus(load.endedAt(), ChronoUnit.MICROS));
    }

    /** Lets an id be loaded again. Its rows stay in the table. False if it was not loaded. */
    public boolean forget(String table, String id) throws InterruptedException {
        return outcomes.explained(table, target -> loads.forget(target, new IdSelection(id, false))) > 0;
    }

    /** The same for every id that starts with this text, which may be empty. Returns how many were loaded. */
    public long forgetAll(String table, String idPrefix) throws InterruptedException {
        return outcomes.explained(table, target -> loads.forget(target, new IdSelection(idPrefix, true)));
    }

    /**
     * Not API: for an operator, the tables that a table's views fill.
     *
     * @hidden
     */
    public List<String> viewsOf(String table) {
        return outcomes.reading(() -> loads.viewsOf(loads.target(table)));
    }

    /** Ends the doubt about a load. False if there is none. */
    public boolean settle(String table, String id, Settlement settlement) throws InterruptedException {
        return outcomes.explained(table, target -> loads.settle(target, id, null, Answer.valueOf(settlement.name())));
    }

    /** Decides one of the undecided parts that the doubt lists. The load ends with the last. False if there is no doubt. */
    public boolean settle(String table, String id, String part, Settlement settlement) throws InterruptedException {
        return outcomes.explained(table, target -> loads.settle(target, id, part, Answer.valueOf(settlement.name())));
    }

    /**
     * Finishes or drops what dead nodes left of their loads into the table with this {@link #lockName lock}, or into every
     * table for {@code *}. It leaves a table whose lock is busy for the next time.
     */
    public void cleanup(String lockName) throws InterruptedException {
        try {
            loads.cleanup(lockName);
        } catch (StoreException e) {
            throw servers.failure(e);
        }
    }

    /** A load that is under way then fails, and is finished or dropped by the next. */
    @Override
    public void close() {
        servers.close();
    }
}
