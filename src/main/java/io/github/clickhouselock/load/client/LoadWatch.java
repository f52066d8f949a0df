package io.github.clickhouselock.load.client;

import io.github.clickhouselock.events.Events;
import io.github.clickhouselock.load.model.TableLoads;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one loader has seen of each table's loads, for health checks and listeners. Thread-safe. */
public final class LoadWatch {
    /** A stalled feed fails again sooner. A node that is sent no loads while it is down must not stay so. */
    private static final Duration STALL_LASTS = Duration.ofMinutes(2);

    private static final Duration BETWEEN_NOTES = Duration.ofSeconds(5);

    private final Events events;
    private final Function<TableName, String> names;
    private final Map<String, Seen> tables = new TreeMap<>();

    /** In lower case, as listeners hear it. */
    public enum Outcome {
        LOADED,
        SKIPPED,
        REJECTED,
        IN_DOUBT,
        FAILED
    }

    private static final class Seen {
        @Nullable
        Instant lastLoad;

        @Nullable
        Instant lastFailure;

        String failure = "";
        int unfinished;

        @Nullable
        Stall stall;

        Instant notedAt = Instant.MIN;
    }

    /** A doubt is over only when one of its own {@code ids} is loaded. Any other failure has none, is certain to be a stall only once it has come again, and is over with any load. */
    private record Stall(Instant at, String reason, List<String> ids, boolean isCertain) {}

    LoadWatch(Events events, Function<TableName, String> names) {
        this.events = events;
        this.names = names;
    }

    private Seen of(String table) {
        return tables.computeIfAbsent(table, first -> new Seen());
    }

    /** True if it stalls the table, which a rejection does not. */
    public synchronized boolean ended(String table, List<String> ids, Outcome outcome, String reason) {
        Seen seen = of(table);
        Instant now = Instant.now();
        if (outcome == Outcome.LOADED || outcome == Outcome.SKIPPED) {
            seen.lastLoad = outcome == Outcome.LOADED ? now : seen.lastLoad;
            if (seen.stall != null && (seen.stall.ids().isEmpty() || !Collections.disjoint(seen.stall.ids(), ids))) {
                seen.stall = null;
            }
            return false;
        }
        seen.lastFailure = now;
        seen.failure = reason;
        if (outcome == Outcome.REJECTED) {
            return false;
        }
        seen.stall = new Stall(
                now,
                reason,
                outcome == Outcome.IN_DOUBT ? ids : List.of(),
                outcome == Outcome.IN_DOUBT || (seen.stall != null && isRecent(seen.stall)));
        return true;
    }

    /** A backlog fails many times a second, and the ledger need not hear of each. */
    public synchronized boolean isNoteDue(String table) {
        Seen seen = of(table);
        Instant now = Instant.now();
        boolean isDue = seen.notedAt.plus(BETWEEN_NOTES).isBefore(now);
        seen.notedAt = isDue ? now : seen.notedAt;
        return isDue;
    }

    void unfinished(TableName target, int count) {
        unfinished(names.apply(target), count);
    }

    private void unfinished(String table, int count) {
        synchronized (this) {
            of(table).unfinished = count;
        }
        events.loadsUnfinished(table, count);
    }

    /** From a listing of every workspace. */
    void sawAll(Collection<Workspace> workspaces) {
        Map<String, Set<TableName>> committed = new HashMap<>();
        tables().forEach(known -> committed.put(known.table(), new HashSet<>()));
        workspaces.stream()
                .filter(Workspace::isCommitted)
                .forEach(each -> committed
                        .computeIfAbsent(names.apply(each.load().target()), first -> new HashSet<>())
                        .add(each.stem()));
        committed.forEach((table, stems) -> unfinished(table, stems.size()));
    }

    public synchronized List<TableLoads> tables() {
        return tables.entrySet().stream()
                .map(each -> new TableLoads(
                        each.getKey(),
                        each.getValue().lastLoad,
                        each.getValue().lastFailure,
                        each.getValue().failure,
                        each.getValue().unfinished))
                .toList();
    }

    private static boolean isRecent(Stall stall) {
        return stall.at().plus(STALL_LASTS).isAfter(Instant.now());
    }

    /** Why the loads of some table keep failing; empty if none do. */
    public synchronized Optional<String> stall() {
        return tables.values().stream()
                .flatMap(seen -> Stream.ofNullable(seen.stall))
                .filter(stall -> stall.isCertain() && isRecent(stall))
                .map(Stall::reason)
                .findFirst();
    }
}
