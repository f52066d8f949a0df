package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.simulation.loads.Network.Write;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.stream.Collectors;

/** One node's way to the model of replicas, through one of them. */
final class ModelReplicaStore extends ModelStore {
    private final ModelCluster cluster;
    private final ModelCluster.Replica home;
    private final boolean listsAll;

    ModelReplicaStore(ModelCluster cluster, Network network, ModelCluster.Replica home, boolean listsAll) {
        super(cluster, network);
        this.cluster = cluster;
        this.home = home;
        this.listsAll = listsAll;
    }

    private void requireUp() {
        if (home.isDown) {
            throw StoreException.unavailable("The replica is down");
        }
    }

    @Override
    Stager stager(Load load, List<ModelFile> files) {
        Stager stager = super.stager(load, files);
        if (!listsAll) {
            cluster.onlyCopies.put(stager.workspace().stem(), home);
        }
        return stager;
    }

    @Override
    ModelLedger ledger() {
        requireUp();
        boolean lags = home.lag != null && home.lag.missesLedger;
        if (lags && removed != RemovedRule.LEDGER_IS_WHOLE) {
            throw StoreException.unavailable("The replica lags");
        }
        ModelLedger seen = (lags ? home.lag.ledger : cluster.ledger).copy();
        home.uncounted.forEach(change -> seen.apply(change, cluster.now));
        return seen;
    }

    // Keeper renames a head in one step, so no listing misses it.
    @Override
    List<Workspace> listing() {
        return cluster.spaces.values().stream().map(space -> space.workspace).toList();
    }

    private ModelTable seen(TableName table) {
        return home.lag == null ? cluster.table(table) : home.lag.tables.get(table);
    }

    private List<Part> toFetch(TableName table) {
        return home.lag == null ? List.of() : home.lag.toFetch.getOrDefault(table, List.of());
    }

    private boolean isBehind(TableName table) {
        return home.lag != null && home.lag.missesSteps.contains(table) && removed != RemovedRule.CATCH_UP;
    }

    @Override
    Contents contentsOf(TableName table) {
        requireUp();
        NavigableMap<String, Contents.Partition> all = seen(table).contents().partitions();
        toFetch(table)
                .forEach(part -> all.merge(part.partition(), Contents.Partition.of(part), Contents.Partition::and));
        return new Contents(all, cluster.log(table), isBehind(table));
    }

    @Override
    public void awaitQuiet(Workspace workspace) {
        network.read(() -> {
            Progress progress = cluster.named(workspace).workspace.progress();
            ModelCluster.Replica runner = cluster.replicas.stream()
                    .filter(each -> each.name.equals(progress.replica()))
                    .findFirst()
                    .orElse(home);
            if (runner.equals(home) || removed != RemovedRule.AWAIT_OTHER_REPLICA) {
                cluster.finishRunning(statement -> statement.stem.equals(workspace.stem()));
                if (cluster.named(workspace).workspace.progress().isInAStep()
                        && !(runner.isDown
                                ? cluster.hasWindow || workspace.load().mode() != Mode.APPEND
                                : runner.equals(home) || listsAll)) {
                    throw new OutOfReach("it may still be running");
                }
            }
            return true;
        });
    }

    @Override
    public void postpone(Workspace workspace, String reason) {
        write(
                Write.PLAN,
                () -> Optional.ofNullable(cluster.spaces.get(workspace.stem())).ifPresent(space -> {
                    Progress noted = space.workspace.progress();
                    space.workspace =
                            space.workspace.having(new Progress(noted.done(), noted.runner(), noted.replica(), reason));
                }));
    }

    @Override
    public void publish(TableLock lock, Workspace workspace, List<Definitions> expected) {
        int done = 0;
        for (Plan.Move move : workspace.plan().moves()) {
            send(lock, workspace, new Progress(done, "", "", ""), move.steps());
            done += move.steps().size();
        }
    }

    @Override
    public void repeatStep(TableLock lock, Workspace workspace) {
        Progress progress =
                network.read(() -> cluster.named(workspace).workspace.progress());
        send(lock, workspace, progress, List.of(workspace.plan().steps().get(progress.done())));
    }

    private void send(TableLock lock, Workspace workspace, Progress from, List<Plan.Step> steps) {
        lock.requireValid();
        awaitEnd(network.write(Write.MOVE, () -> cluster.begin(lock, workspace, from, steps, home))
                .orElseThrow());
    }

    @Override
    public List<Look> arrivals(Workspace workspace) {
        Progress progress =
                network.read(() -> cluster.named(workspace).workspace.progress());
        if (Optional.ofNullable(cluster.onlyCopies.get(workspace.stem()))
                .filter(only -> only.isDown)
                .isPresent()) {
            throw new OutOfReach("its staged rows are on a replica that is down");
        }
        List<Look> looks = new ArrayList<>();
        List<Plan.Step> steps = workspace.plan().steps();
        for (Plan.Move move : workspace.plan().moves()) {
            Map<String, Progress.Standing> standings = move.steps().stream()
                    .collect(Collectors.toMap(
                            Plan.Step::partition,
                            step -> removed == RemovedRule.STEPS_ARE_NOTED
                                    ? Progress.Standing.UNSENT
                                    : progress.of(steps.indexOf(step))));
            looks.add(network.read(() -> look(workspace, move, standings)));
        }
        return looks;
    }

    private Look look(Workspace workspace, Plan.Move move, Map<String, Progress.Standing> standings) {
        requireUp();
        List<Part> table = new ArrayList<>(listed(seen(move.into()), move, false));
        table.addAll(toFetch(move.into()));
        table.removeIf(part -> !standings.containsKey(part.partition()));
        return new Look(
                move,
                listed(cluster.named(workspace).sources.get(move.source()), move, true),
                table,
                false,
                new Look.Trail(
                        standings,
                        !cluster.log(move.into()).equals(move.log()) && removed != RemovedRule.NOTICE_LOST_PART,
                        isBehind(move.into()),
                        cluster.remembersSince(workspace.plan().remainder().markedAt())
                                || removed == RemovedRule.WINDOW_IS_CHECKED));
    }

    @Override
    public Refit refit(Workspace workspace, List<Plan.Move> left, boolean onOperatorsWord, boolean anew) {
        List<Plan.Move> moves = left.stream()
                .map(move -> anew && move.appends() && removed != RemovedRule.NEW_IDENTITY
                        ? network.read(() -> restaged(workspace, move))
                        : move)
                .toList();
        return super.refit(workspace, moves, onOperatorsWord, anew);
    }

    private Plan.Move restaged(Workspace workspace, Plan.Move move) {
        ModelServer.Space space = cluster.named(workspace);
        ModelTable copy = new ModelTable(move.into().equals(ModelServer.TOTAL.name()));
        space.sources.get(move.source()).parts.stream()
                .filter(part -> move.partitions().containsKey(part.partition))
                .forEach(part -> copy.add(
                        new ModelTable.Stored(part.partition, part.rows, part.content, "u" + cluster.newName())));
        int source = 1_000 + cluster.newName();
        space.sources.put(source, copy);
        return new Plan.Move(true, source, move.into(), move.identity(), move.views(), move.partitions(), move.log());
    }

    /** A write reaches this replica, and then the others and Keeper. */
    @Override
    public void record(TableLock lock, TableName target, LedgerChange change) {
        lock.requireValid();
        List<LedgerChange> rows = new ArrayList<>();
        write(Write.LEDGER, () -> {
            requireUp();
            requireAllowed(lock, change);
            if (!(change instanceof LedgerChange.Repeated)) {
                rows.add(change);
                home.uncounted.add(change);
            } else if (removed != RemovedRule.LEDGER_IS_REPEATED) {
                rows.addAll(home.uncounted);
            }
        });
        write(Write.LEDGER, () -> {
            rows.forEach(cluster::count);
            home.uncounted.removeAll(rows);
            home.lag = null;
        });
    }

    @Override
    public void drop(Workspace workspace) {
        if (workspace.head() != null) {
            write(Write.DROP, () -> dropHead(workspace.stem(), workspace.head()));
        }
        write(Write.DROP, () -> cluster.spaces.values().removeIf(space -> space.workspace.head() == null));
    }
}
