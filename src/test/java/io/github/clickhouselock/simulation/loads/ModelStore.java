package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.simulation.loads.Network.Write;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One node's way to the model. */
class ModelStore implements LoadStore {
    final ModelServer server;
    final Network network;
    final RemovedRule removed;

    ModelStore(ModelServer server, Network network) {
        this.server = server;
        this.network = network;
        removed = server.removed;
    }

    void write(Write kind, Runnable statement) {
        network.write(kind, () -> {
            statement.run();
            return true;
        });
    }

    Stager stager(Load load, List<ModelFile> files) {
        Workspace fresh = Workspace.fresh(
                        ModelServer.LOCKS,
                        load,
                        server.newName(),
                        server.events.isReplicated ? Workspace.Kind.REPLICAS : Workspace.Kind.ONE_SERVER)
                .alsoHaving(List.of("t1"));
        return new Stager() {
            @Override
            public Workspace workspace() {
                return fresh;
            }

            @Override
            public List<Feed> fill(boolean mayStartOver) {
                network.read(() -> {
                    server.stage(fresh, files);
                    return true;
                });
                if (files.contains(ModelFile.BAD)) {
                    throw new BadData("it has a bad row");
                }
                return ModelServer.feeds(load.mode());
            }
        };
    }

    @Override
    public Survey survey(Question question) {
        return network.read(() -> {
            List<Workspace> workspaces = listing();
            ModelLedger ledger = ledger();
            return new Survey(
                    question,
                    workspaces,
                    ledger.entries(
                            removed == RemovedRule.EVERY_MEMBER_COUNTS
                                    ? question.ids().stream().limit(1).toList()
                                    : question.ids()),
                    ledger.binding,
                    question.identity().isEmpty() ? null : ledger.binding,
                    0,
                    server.clock());
        });
    }

    ModelLedger ledger() {
        return server.ledger;
    }

    /** A head that is renamed during the listing is under neither name. */
    List<Workspace> listing() {
        Map<ModelServer.Space, String> heads = new HashMap<>();
        server.spaces.values().forEach(space -> heads.put(space, space.workspace.head()));
        network.deliverSome();
        return server.spaces.values().stream()
                .map(space -> Objects.equals(heads.get(space), space.workspace.head())
                        ? space.workspace
                        : space.workspace.headless())
                .filter(workspace -> !(removed == RemovedRule.FINISH_COMMITTED && workspace.isCommitted()))
                .map(this::asListed)
                .toList();
    }

    private Workspace asListed(Workspace workspace) {
        if (removed != RemovedRule.LATEST_HOLDER_FIRST || !workspace.isCommitted()) {
            return workspace;
        }
        Plan plan = workspace.plan();
        return workspace.having(new Plan(
                plan.members(),
                plan.version(),
                -Math.abs(plan.token()),
                plan.origin(),
                plan.remainder(),
                plan.doubt()));
    }

    @Override
    public Optional<TableRef> table(TableName name, String identity) {
        return network.read(
                () -> Optional.of(name.equals(ModelServer.EVENTS.name()) ? ModelServer.EVENTS : ModelServer.TOTAL));
    }

    @Override
    public Contents visible(TableName table) {
        return network.read(() -> contentsOf(table));
    }

    Contents contentsOf(TableName table) {
        return server.table(table).contents();
    }

    @Override
    public Function<TableName, Contents> contents(
            Workspace workspace, Collection<TableName> tables, OptionalInt committed) {
        return network.read(() -> {
            ModelServer.Space space = server.named(workspace);
            long count = server.spaces.values().stream()
                    .filter(each -> each.workspace.isCommitted())
                    .count();
            if (committed.isPresent()
                    && count != committed.getAsInt()
                    && removed != RemovedRule.SECOND_LOOK
                    && removed != RemovedRule.FINISH_COMMITTED) {
                throw new StoreException("Another load was committed late", true, ErrorCodes.THROWN_ON_PURPOSE, null);
            }
            Map<TableName, Contents> found = new HashMap<>();
            space.sources.forEach((number, source) -> found.put(workspace.source(number), source.contents()));
            Stream.of(ModelServer.EVENTS, ModelServer.TOTAL)
                    .forEach(table -> found.put(table.name(), contentsOf(table.name())));
            return found::get;
        });
    }

    @Override
    public ServerClock clock(Workspace workspace) {
        return network.read(server::clock);
    }

    @Override
    public long dropLimit() {
        return 0;
    }

    @Override
    public void store(TableLock lock, Workspace workspace) {
        lock.requireValid();
        // Once it has passed its guard, it may take effect at any later time.
        network.read(() -> server.requireHeld(lock));
        network.afterTheGuardOfAPlan();
        write(Write.PLAN, () -> {
            ModelServer.Space space = server.named(workspace);
            space.workspace = space.workspace.having(workspace.plan()).having(Progress.NONE);
            server.witness.sawPlan(space.workspace);
        });
    }

    @Override
    public Workspace rename(Workspace workspace) {
        int name = server.newName();
        write(Write.RENAME, () -> {
            ModelServer.Space space = server.named(workspace);
            space.workspace = space.workspace.committedAnew(name);
            server.witness.sawCommit(space.workspace);
        });
        return workspace.committedAnew(name);
    }

    @Override
    public void awaitQuiet(Workspace workspace) {
        network.read(() -> {
            server.named(workspace);
            server.finishRunning(
                    statement -> statement.stem.equals(workspace.stem()) && removed != RemovedRule.AWAIT_RUNNING);
            return true;
        });
    }

    @Override
    public void publish(TableLock lock, Workspace workspace, List<Definitions> expected) {
        for (Plan.Move move : workspace.plan().moves()) {
            lock.requireValid();
            boolean isLast = workspace.plan().moves().indexOf(move)
                    == workspace.plan().moves().size() - 1;
            Optional<ModelServer.Publish> begun =
                    network.write(isLast ? Write.LAST_MOVE : Write.MOVE, () -> server.beginMove(lock, workspace, move));
            begun.ifPresent(this::awaitEnd);
            if (begun.isEmpty() && removed == RemovedRule.VERIFY) {
                write(
                        Write.LEDGER,
                        () -> server.ledger.apply(
                                server.witness.sawLoaded(new LedgerChange.Loaded(workspace, Contents.NONE)),
                                server.now));
            }
        }
    }

    void awaitEnd(ModelServer.Publish statement) {
        while (server.running.contains(statement)) {
            network.read(() -> true);
            server.advance(statement);
        }
        if (statement.hasFailed) {
            throw StoreException.unavailable("The statement failed");
        }
    }

    @Override
    public List<Look> arrivals(Workspace workspace) {
        List<Look> looks = new ArrayList<>();
        for (Plan.Move move : workspace.plan().moves()) {
            List<Part> staged =
                    network.read(() -> listed(server.named(workspace).sources.get(move.source()), move, true));
            List<Part> table = network.read(() -> listed(server.table(move.into()), move, false));
            looks.add(new Look(move, staged, table, false));
        }
        boolean restarted = network.read(() -> {
                    server.named(workspace);
                    return server.clock()
                            .mayHaveRestartedSince(workspace.plan().remainder().markedAt());
                })
                && removed != RemovedRule.NOTICE_RESTART;
        return looks.stream()
                .map(look -> new Look(look.move(), look.staged(), look.table(), restarted))
                .toList();
    }

    List<Part> listed(ModelTable table, Plan.Move move, boolean isStaged) {
        List<Part> parts = new ArrayList<>();
        for (ModelTable.Stored stored : table.parts) {
            Part part = stored.listed();
            Plan.Mark mark = move.partitions().get(part.partition());
            boolean isNewer = !isStaged && mark != null && part.lastBlock() > mark.highestBlock();
            boolean hidesReplacement = removed == RemovedRule.REPLACE_ONCE && !move.appends();
            if (isNewer
                    && (hidesReplacement
                            || (removed == RemovedRule.REPLACE_SPARES_NEWER
                                    && !move.appends()
                                    && part.uuid().isEmpty()
                                    && part.isOneBlock()))) {
                continue;
            }
            boolean passesForMerged = removed == RemovedRule.FRESH_IS_NOT_MERGED && isNewer && part.level() == 1;
            parts.add(new Part(
                    part.partition(),
                    part.name(),
                    part.rows(),
                    part.firstBlock(),
                    part.lastBlock(),
                    part.version(),
                    part.level() + (passesForMerged ? 1 : 0),
                    removed == RemovedRule.IDENTITY ? stored.content : part.uuid(),
                    part.hash(),
                    part.active() || hidesReplacement,
                    0));
        }
        return parts;
    }

    @Override
    public void dropStaged(Workspace workspace, int source, Collection<Part> parts) {
        Set<String> names = parts.stream().map(Part::name).collect(Collectors.toSet());
        if (!names.isEmpty() && removed != RemovedRule.PART_BY_PART) {
            // Only the head's own name is in the statement.
            write(
                    Write.DROP,
                    () -> Optional.ofNullable(
                                    source == 0 ? server.named(workspace) : server.spaces.get(workspace.stem()))
                            .ifPresent(space ->
                                    space.sources.get(source).parts.removeIf(part -> names.contains(part.name()))));
        }
    }

    @Override
    public Refit refit(Workspace workspace, List<Plan.Move> left, boolean onOperatorsWord, boolean anew) {
        ServerClock clock = network.read(server::clock);
        List<Plan.Move> moves = new ArrayList<>();
        for (Plan.Move move : left) {
            Set<String> partitions = move.partitions().keySet();
            new Feed(move.appends(), move.source(), table(move.into(), "").orElseThrow(), Set.of())
                    .marked(workspace, contents(workspace, List.of(), OptionalInt.empty()), partitions)
                    .map(marked -> marked.only(partitions))
                    .filter(marked -> !marked.partitions().isEmpty())
                    .ifPresent(moves::add);
        }
        return new Refit(workspace, new Plan.Remainder(moves, clock, false), List.of());
    }

    @Override
    public void record(TableLock lock, TableName target, LedgerChange change) {
        lock.requireValid();
        write(Write.LEDGER, () -> {
            requireAllowed(lock, change);
            server.ledger.apply(change, server.now);
        });
    }

    void requireAllowed(TableLock lock, LedgerChange change) {
        server.requireHeld(lock);
        if (change instanceof LedgerChange.Loaded loaded) {
            server.named(loaded.workspace());
            server.witness.sawLoaded(loaded);
        } else if (change instanceof LedgerChange.Discarded discarded) {
            server.named(discarded.workspace());
        }
    }

    @Override
    public boolean dropUpload(Workspace workspace) {
        return network.write(Write.DROP, () -> dropHead(workspace.stem(), Workspace.STAGED))
                        .orElseThrow()
                || removed == RemovedRule.DROP_OR_COMMIT;
    }

    boolean dropHead(TableName stem, String head) {
        ModelServer.Space space = server.spaces.get(stem);
        if (space == null || !head.equals(space.workspace.head())) {
            return false;
        }
        space.workspace = space.workspace.headless();
        forgetIfEmpty(space);
        return true;
    }

    private void forgetIfEmpty(ModelServer.Space space) {
        if (space.workspace.head() == null && space.workspace.others().isEmpty()) {
            server.spaces.remove(space.workspace.stem());
        }
    }

    @Override
    public void drop(Workspace workspace) {
        write(
                Write.DROP,
                () -> Optional.ofNullable(server.spaces.get(workspace.stem())).ifPresent(space -> {
                    space.sources.get(1).parts.clear();
                    space.workspace = space.workspace.without(workspace.others());
                    forgetIfEmpty(space);
                }));
        if (workspace.head() != null) {
            write(Write.DROP, () -> dropHead(workspace.stem(), workspace.head()));
        }
    }
}
