package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.ReplicationLog;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;

/** Three replicas. The tables and the ledger of {@link ModelServer} are what Keeper's log says, which a replica may lag behind. */
final class ModelCluster extends ModelServer {
    final List<Replica> replicas = List.of(new Replica("r0"), new Replica("r1"), new Replica("r2"));
    /** The replica that alone has a workspace's staged rows. */
    final Map<TableName, Replica> onlyCopies = new HashMap<>();

    private final Random random;
    private final Map<Publish, Replica> runsOn = new HashMap<>();
    private final Map<TableName, Long> lostParts = new HashMap<>();
    private final Set<String> attached = new HashSet<>();
    final boolean hasWindow;
    private long windowBeganAt;
    private boolean isHealed;

    static final class Replica {
        final String name;
        /** Ledger writes that only it has, and that Keeper has not counted. */
        final List<LedgerChange> uncounted = new ArrayList<>();

        boolean isDown;
        /** While it lags, what it had when it fell behind. */
        Lag lag;

        Replica(String name) {
            this.name = name;
        }
    }

    static final class Lag {
        final Map<TableName, ModelTable> tables = new HashMap<>();
        final Set<TableName> missesSteps = new HashSet<>();
        final Map<TableName, List<Part>> toFetch = new HashMap<>();
        ModelLedger ledger;
        boolean missesLedger;
    }

    ModelCluster(RemovedRule removed, Random random) {
        super(removed);
        this.random = random;
        hasWindow = random.nextBoolean();
        events.isReplicated = true;
        total.isReplicated = true;
    }

    @Override
    ModelStore store(Network network) {
        return new ModelReplicaStore(
                this, network, replicas.get(random.nextInt(replicas.size())), isHealed || random.nextBoolean());
    }

    private Stream<Lag> lags() {
        return replicas.stream().map(replica -> replica.lag).filter(Objects::nonNull);
    }

    @Override
    void meanwhile(Random dice) {
        Replica replica = replicas.get(dice.nextInt(replicas.size()));
        int what = dice.nextInt(8);
        if (what == 0) {
            now++;
            attached.clear();
            windowBeganAt = now;
        } else if (what < 4) {
            fallBehind(replica);
        } else if (replica.isDown) {
            replica.isDown = false;
        } else {
            replica.lag = null;
        }
    }

    private void fallBehind(Replica replica) {
        if (replica.lag == null) {
            replica.lag = new Lag();
            replica.lag.ledger = ledger.copy();
            List.of(EVENTS, TOTAL)
                    .forEach(table -> replica.lag.tables.put(
                            table.name(), table(table.name()).snapshot()));
        }
    }

    /** It cannot reach a replica that is frozen, or that the next holder does not name. */
    @Override
    void fence() {}

    @Override
    void heal() {
        isHealed = true;
        for (Replica replica : replicas) {
            replica.isDown = false;
            replica.lag = null;
        }
    }

    @Override
    void insert(String partition, String row) {
        super.insert(partition, row);
        for (TableRef table : List.of(EVENTS, TOTAL)) {
            List<ModelTable.Stored> parts = table(table.name()).parts;
            lags().forEach(lag -> lag.toFetch
                    .computeIfAbsent(table.name(), first -> new ArrayList<>())
                    .add(parts.get(parts.size() - 1).listed()));
        }
    }

    void count(LedgerChange change) {
        ledger.apply(change, now);
        lags().forEach(lag -> lag.missesLedger = true);
    }

    ReplicationLog log(TableName table) {
        return new ReplicationLog(0, lostParts.getOrDefault(table, 0L));
    }

    boolean remembersSince(ServerClock mark) {
        return hasWindow && windowBeganAt <= mark.now();
    }

    /** Begins the steps that follow this progress. */
    Publish begin(TableLock lock, Workspace workspace, Progress from, List<Plan.Step> steps, Replica on) {
        requireHeld(lock);
        Space space = named(workspace);
        Progress noted = space.workspace.progress();
        boolean isGuarded = removed != RemovedRule.STEPS_ARE_GUARDED;
        if (on.isDown
                || (isGuarded && (noted.done() != from.done() || !noted.runner().equals(from.runner())))) {
            throw StoreException.unavailable("The publish has been begun before, or its replica is down");
        }
        note(space, from.done(), workspace.head(), on);
        Publish statement = new Publish(workspace.stem());
        for (Plan.Step step : steps) {
            // Between the two, the step has happened and Keeper does not know.
            statement.steps.add(crashes -> copy(space, step, crashes, on));
            statement.steps.add(crashes -> {
                Workspace current = space.workspace;
                boolean isOurs = current.progress().runner().equals(workspace.head());
                boolean goesOn = workspace.head().equals(current.head()) || !isGuarded;
                if (!crashes && isOurs) {
                    note(
                            space,
                            current.progress().done() + 1,
                            goesOn && !statement.steps.isEmpty() ? workspace.head() : "",
                            on);
                }
                if (!(goesOn && (isOurs || !isGuarded)) && !statement.steps.isEmpty()) {
                    statement.steps.clear();
                    statement.hasFailed = true;
                }
            });
        }
        running.add(statement);
        runsOn.put(statement, on);
        return statement;
    }

    private static void note(Space space, int done, String runner, Replica on) {
        space.workspace = space.workspace.having(
                new Progress(done, runner, on.name, space.workspace.progress().waitsFor()));
    }

    /** If its replica crashes, Keeper has the step and the parts are gone. */
    private void copy(Space space, Plan.Step step, boolean isLost, Replica on) {
        TableName into = step.move().into();
        ModelTable table = table(into);
        List<ModelTable.Stored> old = table.active(step.partition());
        List<ModelTable.Stored> parts = space.sources.get(step.move().source()).active(step.partition()).stream()
                .filter(part -> !step.move().appends() || !hasWindow || attached.add(part.uuid))
                .toList();
        parts.forEach(
                part -> table.add(isLost ? new ModelTable.Stored(part.partition, List.of(), "", "") : part.copy()));
        if (!step.move().appends()) {
            table.parts.removeAll(old);
            witness.sawReplacement(space.workspace, step.partition(), old);
        }
        if (isLost && !parts.isEmpty()) {
            lostParts.merge(into, 1L, Long::sum);
            witness.sawLoss(space.workspace, step.partition());
        }
        on.lag = null;
        lags().forEach(lag -> lag.missesSteps.add(into));
        witness.sawPublish();
    }

    /** Of the replica that is publishing, if one is. */
    @Override
    void restart(boolean inTheMiddleOfAStep) {
        Replica replica =
                running.isEmpty() ? replicas.get(random.nextInt(replicas.size())) : runsOn.get(running.get(0));
        for (Publish statement : List.copyOf(running)) {
            if (runsOn.get(statement).equals(replica)) {
                if (inTheMiddleOfAStep && !statement.steps.isEmpty()) {
                    statement.steps.remove().accept(true);
                }
                statement.steps.clear();
                statement.hasFailed = true;
                running.remove(statement);
            }
        }
        replica.isDown = random.nextInt(3) == 0;
        witness.sawRestart();
    }
}
