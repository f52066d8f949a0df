package io.github.clickhouselock.load.replicas;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.GraphReader;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TableParts;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.ReplicationLog;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Findings;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads what has arrived of a committed load on one replica, and waits until a second one has that too. */
record ReplicaParts(LoadCatalog catalog, Workspace workspace, Progress progress) {
    /** The move names its table as that is called now. */
    Look look(Plan.Move move, Backlog backlog) {
        Map<String, Progress.Standing> standings = standings(move);
        ReplicationLog before = requireNonNull(move.log());
        List<Part> table = new ArrayList<>(read(
                move.into(), "partition_id IN " + Sql.literals(move.partitions().keySet())));
        List<Part> present = List.copyOf(table);
        backlog.toFetch().stream()
                .filter(part -> present.stream().noneMatch(other -> other.name().equals(part.name())))
                .forEach(table::add);
        return new Look(
                move,
                read(workspace.source(move.source()), "active"),
                table,
                false,
                new Look.Trail(
                        standings,
                        backlog.log().lostParts() != before.lostParts(),
                        backlog.hasRanges() || backlog.isRecovering(),
                        standings.containsValue(Progress.Standing.UNKNOWN) && remembersAttached(move, backlog)));
    }

    /** The usual case, which needs no look at any backlog: every step is done, and the table shows each staged part. */
    Optional<Look> ifAllShow(Plan.Move move) {
        Map<String, Progress.Standing> standings = standings(move);
        if (!standings.values().stream().allMatch(Progress.Standing.SENT::equals)) {
            return Optional.empty();
        }
        List<Part> staged =
                read(workspace.source(move.source()), "active AND partition_id IN " + Sql.literals(standings.keySet()));
        List<Part> table = read(move.into(), "partition_id IN " + Sql.literals(standings.keySet()));
        Look look = new Look(move, staged, table, false, new Look.Trail(standings, false, false, false));
        long planned = move.partitions().values().stream()
                .mapToLong(Plan.Mark::stagedRows)
                .sum();
        boolean allShow = staged.stream().mapToLong(Part::rows).sum() == planned
                && staged.stream().allMatch(part -> table.stream().anyMatch(twin -> twin.isCopyOf(part)))
                && Findings.of(List.of(look)).left().isEmpty();
        return allShow ? Optional.of(look) : Optional.empty();
    }

    /** Of a move whose table has been dropped. */
    Look withoutTable(Plan.Move move) {
        return new Look(move, List.of(), null, false, new Look.Trail(standings(move), true, false, false));
    }

    private Map<String, Progress.Standing> standings(Plan.Move move) {
        List<Plan.Step> steps = workspace.plan().steps();
        return IntStream.range(0, steps.size())
                .filter(i -> steps.get(i).move().source() == move.source())
                .boxed()
                .collect(Collectors.toMap(i -> steps.get(i).partition(), progress::of));
    }

    private List<Part> read(TableName table, String condition) {
        return new TableParts(catalog).parts(table, condition + " AND " + catalog.stillHas(workspace));
    }

    /**
     * Whether the table's window of deduplication still covers the marks. A step is repeated as it was
     * planned, so the table must also have the same views.
     */
    private boolean remembersAttached(Plan.Move move, Backlog backlog) {
        Described table = Described.byName(catalog, move.into()).orElse(null);
        Described staged =
                Described.byName(catalog, workspace.source(move.source())).orElse(null);
        if (table == null
                || staged == null
                || !staged.isBuiltLike(table)
                || !GraphReader.read(catalog, table, Mode.APPEND, view -> true)
                        .tables()
                        .get(0)
                        .views()
                        .equals(move.views())) {
            return false;
        }
        long seconds = TimeUnit.MICROSECONDS.toSeconds(catalog.clock(workspace).now()
                        - workspace.plan().remainder().markedAt().now())
                + 1;
        ReplicationLog now = requireNonNull(
                backlog.addTo(new TableParts(catalog).visible(move.into())).log());
        return Window.of(catalog, move.into())
                .covers(now.writes() - requireNonNull(move.log()).writes(), seconds);
    }

    /** Whether a peer has carried out the steps that have arrived here. */
    static Replicas.Copy copyOn(LoadCatalog peer, Look look) {
        Set<String> staged = look.staged().stream().map(Part::uuid).collect(Collectors.toSet());
        List<String> arrived = requireNonNull(look.table()).stream()
                .map(Part::uuid)
                .filter(staged::contains)
                .distinct()
                .toList();
        TableName table = look.move().into();
        BooleanSupplier showsAll = () -> arrived.size() == staged.size()
                && !arrived.isEmpty()
                && new TableParts(peer)
                                        .parts(
                                                table,
                                                "toString(uuid) IN " + Sql.literals(arrived) + " AND "
                                                        + peer.isThisServer())
                                        .stream()
                                        .map(Part::uuid)
                                        .distinct()
                                        .count()
                        == arrived.size();
        if (look.move().appends() && showsAll.getAsBoolean()) {
            return Replicas.Copy.HAS_IT;
        }
        Optional<Described> there =
                Described.byIdentity(peer, table, look.move().identity());
        if (there.isEmpty()) {
            return Replicas.Copy.LACKS_IT;
        }
        Backlog backlog = Backlog.of(peer, there.get().name());
        if (!backlog.hasRanges() && !backlog.isRecovering()) {
            return Replicas.Copy.HAS_IT;
        }
        return backlog.isWorking() ? Replicas.Copy.IS_FETCHING : Replicas.Copy.LACKS_IT;
    }
}
