package io.github.clickhouselock.load;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.load.client.Append;
import io.github.clickhouselock.load.client.LoadWatch;
import io.github.clickhouselock.load.client.Loads;
import io.github.clickhouselock.load.client.Outcomes;
import io.github.clickhouselock.load.model.TableLoads;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.load.read.Upload;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Not API: what the component and the command line need of a {@link Loader} beyond its own methods.
 *
 * @hidden
 */
public final class Feeds {
    private final Loads loads;
    private final Outcomes outcomes;

    /**
     * Gives what became of a load that has ended, or throws as {@link Loader#load} does. Call it once.
     *
     * @hidden
     */
    public interface Ended {
        LoadResult result() throws InterruptedException;
    }

    Feeds(Loads loads, Outcomes outcomes) {
        this.loads = loads;
        this.outcomes = outcomes;
    }

    /** Whether the load may share its commit with others. */
    public static boolean canShare(LoadRequest request, LoadBody body) {
        return request.mode == LoadMode.APPEND && body.source.isSmall();
    }

    /** For a load that {@link #canShare}. Those with the same options reach their table in the order of these calls. */
    public CompletableFuture<Ended> submit(LoadRequest request, LoadBody body) {
        long startedAt = System.nanoTime();
        Append append = append(request, body);
        loads.lines().submit(append);
        return append.outcome().handle((tally, failure) -> ended(append, startedAt));
    }

    /** Loads bodies that {@link #canShare} in their order, on this thread. */
    public List<Ended> appendAll(LoadRequest request, List<LoadBody> bodies) throws InterruptedException {
        long startedAt = System.nanoTime();
        List<Append> appends =
                bodies.stream().map(body -> append(request, body)).toList();
        loads.lines().loadAll(request.options(), appends);
        return appends.stream().map(append -> ended(append, startedAt)).toList();
    }

    private static Append append(LoadRequest request, LoadBody body) {
        Loader.requireNamed(request, List.of(body));
        return new Append(request.options(), body.source);
    }

    private Ended ended(Append append, long startedAt) {
        return () -> Loader.results(1, outcomes.observed(append, startedAt, target -> true))
                .get(0);
    }

    /** Appends the records that are past their partitions' positions, and moves those on in the same commit. */
    public LoadResult loadBatch(LoadRequest request, List<TopicRecord> records, @Nullable Lease held)
            throws InterruptedException {
        List<String> ids = records.stream()
                .map(TopicRecord::partition)
                .distinct()
                .map(TopicPartition::id)
                .toList();
        List<Tally> loaded = outcomes.observed(request.table, ids, System.nanoTime(), target -> {
            if (request.mode != LoadMode.APPEND || request.format == null || !Upload.suitsRecords(request.format)) {
                throw new IllegalArgumentException(
                        "A Kafka batch is appended, and needs format=JSONEachRow, CSV or TSV for its records. Convert any other in the route");
            }
            if (held != null) {
                outcomes.requireOwn(request.table, held);
            }
            return loads.loadBatch(request.options(), records, held).stream().toList();
        });
        return Loader.results(1, loaded).get(0);
    }

    /** For a refusal that came before the loader, so that it shows as any other failure does. */
    public void countFailure(LoadRequest request, RuntimeException refusal) {
        outcomes.failed(request.table, List.of(), System.nanoTime(), LoadWatch.Outcome.FAILED, refusal);
    }

    /** Each table that any node has loaded, or tried to. */
    public List<TableLoads> tables() {
        return outcomes.reading(loads::tables);
    }

    /** As that list names it. */
    public String qualified(String table) {
        return TargetNames.qualified(outcomes.reading(() -> loads.target(table)));
    }

    /** What this loader has seen. */
    public LoadWatch watch() {
        return loads.watch();
    }
}
