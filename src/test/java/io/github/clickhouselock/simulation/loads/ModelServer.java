package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** One server with a target, its view's table, the ledger and the workspaces. Each method is one instant. */
class ModelServer {
    static final TableName LOCKS = new TableName("etl", "locks");
    static final TableRef EVENTS = new TableRef(new TableName("etl", "events"), "events-1", true);
    static final TableRef TOTAL = new TableRef(new TableName("etl", "total"), "total-1", true);
    static final String ALL = "all";
    static final long SECOND = 1_000_000;

    final RemovedRule removed;
    final ModelTable events = new ModelTable(false);
    final ModelTable total = new ModelTable(true);
    final ModelLedger ledger = new ModelLedger();
    final ModelLocks locks = new ModelLocks(this::fence);
    final Map<TableName, Space> spaces = new LinkedHashMap<>();
    final List<Publish> running = new ArrayList<>();
    final Witness witness = new Witness(this);
    long now = 1_000_000 * SECOND;
    private long startedAt;
    private int names;

    /** A workspace's tables. Source 0 goes with the head. */
    static final class Space {
        final Map<Integer, ModelTable> sources = new TreeMap<>();
        Workspace workspace;
    }

    /** A statement that has passed its guard, and goes on whether or not its sender is there. */
    static final class Publish {
        final TableName stem;
        /** One for each partition. With true, it is cut short by a crash of the server. */
        final Deque<Consumer<Boolean>> steps = new ArrayDeque<>();

        boolean hasFailed;

        Publish(TableName stem) {
            this.stem = stem;
        }
    }

    ModelServer(RemovedRule removed) {
        this.removed = removed;
    }

    ServerClock clock() {
        return new ServerClock(now, (now - startedAt) / SECOND);
    }

    boolean hasCommitted() {
        return spaces.values().stream().anyMatch(space -> space.workspace.isCommitted());
    }

    /** A new node's way to it. */
    ModelStore store(Network network) {
        return new ModelStore(this, network);
    }

    /** What else can happen to it at any step. */
    void meanwhile(Random random) {}

    void heal() {}

    /** What the lock does to earlier holders' statements before it is granted. */
    void fence() {
        finishRunning(statement -> true);
    }

    int newName() {
        return ++names;
    }

    ModelTable table(TableName name) {
        return name.equals(EVENTS.name()) ? events : total;
    }

    static List<Feed> feeds(Mode mode) {
        return mode == Mode.APPEND
                ? List.of(new Feed(true, 0, EVENTS, Set.of()), new Feed(true, 1, TOTAL, Set.of()))
                : List.of(new Feed(false, 0, EVENTS, Set.of()));
    }

    void stage(Workspace fresh, List<ModelFile> files) {
        Space space = new Space();
        space.workspace = fresh;
        space.sources.put(0, new ModelTable(false));
        space.sources.put(1, new ModelTable(true));
        for (ModelFile file : files) {
            for (int i = 0; i < file.partitionOfEachRow().size(); i++) {
                List<String> row = List.of(file.row(i));
                space.sources
                        .get(0)
                        .add(new ModelTable.Stored(
                                file.partitionOfEachRow().get(i), row, file.row(i), "u" + newName()));
                space.sources.get(1).add(new ModelTable.Stored(ALL, row, "count", "u" + newName()));
            }
        }
        spaces.put(fresh.stem(), space);
    }

    /** Another writer's. */
    void insert(String partition, String row) {
        events.add(new ModelTable.Stored(partition, List.of(row), row, ""));
        total.add(new ModelTable.Stored(ALL, List.of(row), "count", ""));
    }

    /** The workspace's tables, if its head has this name. */
    Space named(Workspace workspace) {
        Space space = spaces.get(workspace.stem());
        if (space == null
                || space.workspace.head() == null
                || !(space.workspace.head().equals(workspace.head()) || removed == RemovedRule.HEAD_IS_NAMED)) {
            throw new StoreException("There is no table " + workspace.head(), false, ErrorCodes.NO_SUCH_TABLE, null);
        }
        return space;
    }

    boolean requireHeld(TableLock lock) {
        if (!((ModelLocks.Hold) lock).isHeld()) {
            throw new StoreException("The guard is false", true, ErrorCodes.THROWN_ON_PURPOSE, null);
        }
        return true;
    }

    Publish beginMove(TableLock lock, Workspace workspace, Plan.Move move) {
        if (removed != RemovedRule.GUARD) {
            requireHeld(lock);
        }
        ModelTable source = named(workspace).sources.get(move.source());
        if (startedAt > workspace.plan().remainder().markedAt().now()
                && removed != RemovedRule.NO_REPEAT_AFTER_RESTART) {
            throw new StoreException("The server was restarted", true, ErrorCodes.THROWN_ON_PURPOSE, null);
        }
        Publish statement = new Publish(workspace.stem());
        move.partitions()
                .keySet()
                .forEach(partition -> statement.steps.add(crashes -> {
                    if (move.appends()) {
                        append(source, table(move.into()), partition, crashes);
                    } else {
                        replace(workspace, source, partition, crashes);
                    }
                }));
        running.add(statement);
        return statement;
    }

    private void append(ModelTable source, ModelTable into, String partition, boolean crashes) {
        List<ModelTable.Stored> parts = source.active(partition);
        parts.stream().limit(crashes ? 1 + now % 2 : parts.size()).forEach(part -> into.add(part.copy()));
        if (!crashes) {
            source.parts.removeAll(parts);
        }
        witness.sawPublish();
    }

    void replace(Workspace workspace, ModelTable source, String partition, boolean crashes) {
        List<ModelTable.Stored> old = events.active(partition);
        List<ModelTable.Stored> parts = source.active(partition);
        parts.stream().limit(crashes ? 1 : parts.size()).forEach(part -> events.add(part.copy()));
        if (!crashes || (old.isEmpty() && parts.size() <= 1)) {
            old.forEach(part -> part.active = false);
            witness.sawReplacement(workspace, partition, old);
        }
        witness.sawPublish();
    }

    void advance(Publish statement) {
        if (!statement.steps.isEmpty()) {
            statement.steps.remove().accept(false);
        }
        if (statement.steps.isEmpty()) {
            running.remove(statement);
        }
    }

    void finishRunning(Predicate<Publish> which) {
        for (Publish statement : running.stream().filter(which).toList()) {
            while (running.contains(statement)) {
                advance(statement);
            }
        }
    }

    /** A table runs one move at a time, so only one can be cut short. */
    void restart(boolean inTheMiddleOfAStep) {
        for (Publish statement : running) {
            if (inTheMiddleOfAStep && statement.equals(running.get(0)) && !statement.steps.isEmpty()) {
                statement.steps.remove().accept(true);
            }
            statement.steps.clear();
            statement.hasFailed = true;
        }
        running.clear();
        now += 3 * SECOND;
        startedAt = now;
        witness.sawRestart();
    }
}
