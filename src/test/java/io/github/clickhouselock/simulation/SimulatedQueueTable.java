package io.github.clickhouselock.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.queue.QueueTable;
import io.github.clickhouselock.store.queue.Row;
import io.github.clickhouselock.store.queue.Snapshot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The table as ClickHouse keeps it: a row is stamped, becomes visible later, and may be merged away. */
final class SimulatedQueueTable implements QueueTable {
    private final Link link;
    private final List<Row> rows;
    private final RemovedRule removed;
    private final String owner;
    private final Set<String> forced;
    private final Map<String, Row> believed = new HashMap<>();

    SimulatedQueueTable(Link link, List<Row> rows, RemovedRule removed, String owner, Set<String> forced) {
        this.link = link;
        this.rows = rows;
        this.removed = removed;
        this.owner = owner;
        this.forced = forced;
    }

    @Override
    public CompletableFuture<Void> append(List<Row> written, Lane lane) {
        written.stream().filter(row -> row.state() == Row.State.FORCED).forEach(row -> forced.add(row.id()));
        return link.call(() -> {
            List<Row> stamped = written.stream()
                    .map(row -> copy(row, link.loop.serverTime()))
                    .toList();
            if (lane == Lane.RENEWAL && link.happens(25)) {
                believed.put(stamped.get(0).slot(), stamped.get(0));
                return completedFuture(null);
            }
            return link.delay().thenRun(() -> commit(stamped));
        });
    }

    private Row copy(Row row, long lockedAt) {
        long token = (removed == RemovedRule.CARRY_TOKEN && row.state() != Row.State.HELD) ? 0 : row.token();
        return new Row(
                row.name(),
                row.slot(),
                row.version(),
                row.state(),
                row.id(),
                row.owner(),
                lockedAt,
                row.lease(),
                row.ticket(),
                row.heldSince(),
                token,
                row.permits(),
                row.behind());
    }

    private void commit(List<Row> stamped) {
        rows.addAll(stamped);
        if (link.random.nextInt(4) == 0) {
            // Of equal versions a merge keeps the last inserted, whatever its time.
            Map<String, Row> merged = new LinkedHashMap<>();
            rows.forEach(row ->
                    merged.merge(row.slot(), row, (old, later) -> later.version() >= old.version() ? later : old));
            rows.clear();
            rows.addAll(merged.values());
        }
    }

    @Override
    public CompletableFuture<Snapshot> read(String name, String ownSlot, Lane lane) {
        return link.call(() -> {
            List<Row> seen = new ArrayList<>(rows);
            if (removed == RemovedRule.VERIFY) {
                seen.removeIf(row -> !row.owner().equals(owner) && row.state() == Row.State.CLAIMED);
            } else if (removed == RemovedRule.READ_BACK) {
                seen.addAll(believed.values());
            }
            return link.delay().thenApply(later -> {
                long now = link.loop.serverTime();
                if (removed == RemovedRule.TIME_BEFORE_READ) {
                    // The decision takes its time from the claim, so the claim is given a late one.
                    long late = now + (link.happens(10) ? 1_000_000 : 0);
                    seen.replaceAll(row ->
                            row.owner().equals(owner) && row.state() == Row.State.CLAIMED ? copy(row, late) : row);
                }
                return Snapshot.of(seen, now);
            });
        });
    }

    @Override
    public CompletableFuture<Snapshot> peek(String name, String ownSlot) {
        return read(name, Lane.ORDINARY);
    }

    @Override
    public CompletableFuture<List<Snapshot>> scan(Scope scope) {
        return read(scope.name(), Lane.ORDINARY).thenApply(List::of);
    }

    @Override
    public CompletableFuture<Long> serverTime() {
        return link.call(() -> completedFuture(link.loop.serverTime()));
    }

    @Override
    public String guard(Row claim) {
        return "the simulation has no SQL";
    }

    @Override
    public CompletableFuture<Void> check() {
        return completedFuture(null);
    }

    @Override
    public void close() {}
}
