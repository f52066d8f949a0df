package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.github.clickhouselock.internal.Newest;
import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Table;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sends the {@code queue} protocol's statements in batches, and only ever trusts one table. */
public final class JdbcQueueTable implements QueueTable {
    /** A name with more rows than this is read faster folded. */
    private static final int CROWD = 500;

    private static final int MOST_CROWDED_NAMES = 1024;
    private static final int ROWS_PER_NAME = 16;
    /** Bounds the memory of one read. A batch that passes it is read twice, so it must fit many well-used names. */
    private static final int MOST_CROWDS = 16;

    private final Table table;
    private final Batches ordinary;
    /** These and the peeks have statements of their own, and so never wait behind a backlog. */
    private final Batches renewals;

    private final Reads peeks;
    private final TokenLead lead = new TokenLead();
    private final Set<String> crowded = Newest.elements(MOST_CROWDED_NAMES);
    /** Lasts, because the other table may have granted any lock while this client went on with the first. */
    private volatile @Nullable StoreException secondTable;

    public JdbcQueueTable(Loop loop, Table table) {
        this.table = table;
        ordinary = batches(loop);
        renewals = batches(loop);
        peeks = new Reads(loop, false);
    }

    private Batches batches(Loop loop) {
        return new Batches(new Batcher<>(loop, rows -> rows.get(0).name(), this::insert), new Reads(loop, true));
    }

    @Override
    public CompletableFuture<Void> append(List<Row> rows, Lane lane) {
        StoreException refusal = secondTable;
        Row first = rows.get(0);
        if (refusal != null && (first.isClaim() || first.state() == Row.State.WAITING)) {
            return failedFuture(refusal);
        }
        return batchesOf(lane).writes().submit(rows);
    }

    @Override
    public CompletableFuture<Snapshot> read(String name, String ownSlot, Lane lane) {
        return batchesOf(lane).reads().of(new Wanted(name, ownSlot));
    }

    @Override
    public CompletableFuture<Snapshot> peek(String name, String ownSlot) {
        return peeks.of(new Wanted(name, ownSlot));
    }

    private Batches batchesOf(Lane lane) {
        return lane == Lane.RENEWAL ? renewals : ordinary;
    }

    @Override
    public CompletableFuture<List<Snapshot>> scan(Scope scope) {
        return select(true, (name, check) -> QueueSql.currentRows(name, scope, check))
                .thenApply(answer -> answer.byName().values().stream()
                        .map(rows -> Snapshot.of(rows, answer.now()))
                        .toList());
    }

    @Override
    public CompletableFuture<Long> serverTime() {
        return table.run((session, shape) -> session.serverTime());
    }

    @Override
    public String guard(Row claim) {
        return QueueSql.guard(table.shape().name(), claim);
    }

    @Override
    public CompletableFuture<Void> check() {
        return table.check().thenAccept(current -> {
            if (secondTable != null || !current.identity().equals(table.shape().identity())) {
                throw refuseFromNowOn();
            }
        });
    }

    @Override
    public void close() {
        table.close();
    }

    private CompletableFuture<Void> insert(List<List<Row>> groups) {
        return table.run((session, shape) -> {
                    long floor = lead.floor(session, shape);
                    session.execute(QueueSql.insert(
                            shape.name(), groups.stream().flatMap(List::stream).map(row -> row.withTokenFloor(floor))));
                    return true;
                })
                .thenAccept(done -> {});
    }

    private CompletableFuture<Answer> select(boolean identified, BiFunction<TableName, String, String> query) {
        return table.run((session, shape) -> {
            List<Map.Entry<Row, Long>> rows;
            try {
                rows = session.query(
                        query.apply(shape.name(), identified ? QueueSql.identityCheck(table.shape()) : ""),
                        result -> Map.entry(QueueSql.row(result), QueueSql.serverTime(result)));
            } catch (SQLException e) {
                if (Failures.code(e) == ErrorCodes.THROWN_ON_PURPOSE) {
                    throw refuseFromNowOn();
                }
                throw e;
            }
            if (secondTable != null) {
                throw refuseFromNowOn();
            }
            return new Answer(
                    rows.stream().map(Map.Entry::getKey).collect(Collectors.groupingBy(Row::name)),
                    rows.size(),
                    rows.isEmpty() ? 0 : rows.get(0).getValue());
        });
    }

    private StoreException refuseFromNowOn() {
        StoreException refusal = StoreException.refused("Another table has answered as "
                + table.shape().name()
                + " (its UUID changed), so this client grants no more locks. If several servers"
                + " answer at this address, use protocol=keeper. If the table was replaced on purpose, restart every client"
                + table.grantor().map(chosen -> ". " + chosen.refusal()).orElse(""));
        secondTable = refusal;
        return refusal;
    }

    private void noteCrowd(String name, long rows) {
        crowded.remove(name);
        if (rows > CROWD) {
            crowded.add(name);
        }
    }

    /** Reads a name whole, or folded if it is known to be crowded or its batch turns out too large. */
    private final class Reads {
        private final Batcher<Wanted, Answer> whole;
        private final Batcher<Wanted, Answer> folded;

        Reads(Loop loop, boolean identified) {
            whole = new Batcher<>(loop, Wanted::name, batch -> {
                int limit = CROWD * Math.min(batch.size() + 1, MOST_CROWDS) + ROWS_PER_NAME * batch.size();
                return select(identified, (name, check) -> QueueSql.allRows(name, names(batch), check, limit))
                        .thenApply(answer -> answer.size() < limit ? answer : Answer.CUT_SHORT);
            });
            folded = new Batcher<>(
                    loop,
                    wanted -> wanted.name() + wanted.ownSlot(),
                    batch -> select(
                            identified,
                            (name, check) -> QueueSql.foldedRows(
                                    name,
                                    names(batch),
                                    batch.stream().map(Wanted::ownSlot).toList(),
                                    check)));
        }

        CompletableFuture<Snapshot> of(Wanted wanted) {
            CompletableFuture<Answer> read = crowded.contains(wanted.name())
                    ? folded.submit(wanted)
                    : whole.submit(wanted)
                            .thenCompose(answer -> answer.size() < 0 ? folded.submit(wanted) : completedFuture(answer));
            return read.thenApply(answer -> {
                List<Row> rows = answer.byName().getOrDefault(wanted.name(), List.of());
                noteCrowd(
                        wanted.name(),
                        rows.stream()
                                .mapToLong(row -> row.slot().isEmpty() ? row.version() : 1)
                                .sum());
                return Snapshot.of(rows, answer.now());
            });
        }

        private static List<String> names(List<Wanted> batch) {
            return batch.stream().map(Wanted::name).toList();
        }
    }

    private record Wanted(String name, String ownSlot) {}

    private record Batches(Batcher<List<Row>, Void> writes, Reads reads) {}

    private record Answer(Map<String, List<Row>> byName, int size, long now) {
        static final Answer CUT_SHORT = new Answer(Map.of(), -1, 0);
    }
}
