package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Target;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Answer;
import io.github.clickhouselock.load.run.Body;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.Locks;
import io.github.clickhouselock.load.run.Lookout;
import io.github.clickhouselock.load.run.Mending;
import io.github.clickhouselock.load.run.Recovery;
import io.github.clickhouselock.load.run.SharedAppends;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.Sweeper;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.run.UnknownOutcome;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One process, which runs the real loader on the model. */
final class Node implements Locks {
    private static final int LOCK_TRIES = 3;
    private static final Target TARGET =
            new Target(ModelServer.EVENTS, new Definitions(Set.of(), 0), Set.of(), List.of());

    private final ModelServer server;
    private final ModelStore store;
    private TableLock policy;

    Node(ModelStore store) {
        this.store = store;
        server = store.server;
    }

    /** True once the file is acknowledged. */
    boolean load(ModelFile file, Mode mode) throws InterruptedException {
        List<Stager> stagers = new ArrayList<>();
        Lookout lookout = new Lookout(store, this, TARGET, file.ids());
        LoadAttempt attempt = attempt(lookout, List.of(file), mode, stagers);
        try {
            attempt.run(lookout.look());
            server.witness.requireIn(file, mode);
            return true;
        } catch (StoreException certain) {
            stagers.forEach(stager ->
                    server.witness.sawCertainFailure(stager.workspace().stem()));
            return false;
        } catch (UnknownOutcome | InDoubt again) {
            return false;
        }
    }

    private LoadAttempt attempt(Lookout lookout, List<ModelFile> files, Mode mode, List<Stager> stagers) {
        return new LoadAttempt(lookout, new LoadAttempt.Terms(mode, false, "node"), files, load -> {
            stagers.add(store.stager(load, files));
            return stagers.get(0);
        });
    }

    /** With shared commits. Every file that it acknowledges must be in, and only a bad one may be rejected. */
    void append(List<ModelFile> files) throws InterruptedException {
        new SharedAppends<>(
                        new SharedAppends.Appender<ModelFile>() {
                            @Override
                            public boolean canFollow(List<ModelFile> group, ModelFile file) {
                                return true;
                            }

                            @Override
                            public Map<Body, Boolean> share(List<ModelFile> group) throws InterruptedException {
                                Lookout lookout = new Lookout(store, Node.this, TARGET, Body.idsOf(group));
                                return attempt(lookout, group, Mode.APPEND, new ArrayList<>())
                                        .share(lookout.look());
                            }

                            @Override
                            public boolean load(ModelFile file) throws InterruptedException {
                                Lookout lookout = new Lookout(store, Node.this, TARGET, file.ids());
                                return attempt(lookout, List.of(file), Mode.APPEND, new ArrayList<>())
                                        .run(lookout.look());
                            }

                            @Override
                            public void ended(ModelFile file, boolean skipped) {
                                server.witness.requireIn(file, Mode.APPEND);
                            }

                            @Override
                            public void failed(ModelFile file, RuntimeException failure) {
                                if (failure instanceof Faults.Death) {
                                    throw failure;
                                }
                                server.witness.require(
                                        failure instanceof BadData
                                                ? file.isBad()
                                                : failure instanceof StoreException
                                                        || failure instanceof UnknownOutcome
                                                        || failure instanceof InDoubt,
                                        () -> file.id() + " failed with " + failure);
                            }
                        },
                        files)
                .run();
    }

    /** As a route that goes on after the load, inside a policy on the table's lock. */
    void loadAndThen(ModelFile file, Mode mode, Runnable moreWork) throws InterruptedException {
        try (TableLock lock = lock(TARGET.name())) {
            policy = lock;
            if (load(file, mode) && ((ModelLocks.Hold) lock).isHeld()) {
                moreWork.run();
                store.network.step();
            }
        }
    }

    void cleanup() throws InterruptedException {
        Question question = Question.about(TARGET.name(), List.of());
        new Sweeper(store, this).sweep(store.survey(question).workspaces());
        try (TableLock lock = lock(TARGET.name())) {
            new Recovery(store, lock).finishAll(question);
        }
    }

    void settle(String id, String part, Answer answer) throws InterruptedException {
        try (TableLock lock = lock(TARGET.name())) {
            new Mending(store, lock, TARGET.name()).settle(id, answer, part);
        }
    }

    @Override
    public TableLock lock(TableName target) {
        if (policy != null) {
            return ((ModelLocks.Hold) policy).borrowed();
        }
        for (int tries = 0; tries < LOCK_TRIES; tries++) {
            ModelLocks.Hold hold = store.network.read(() -> server.locks.tryLock(this, store.network::step));
            if (hold != null) {
                return hold;
            }
        }
        throw StoreException.unavailable("The lock is busy");
    }

    @Override
    public Runnable announce(Workspace workspace) {
        store.network.step();
        server.locks.announce(workspace, this);
        return () -> {
            store.network.step();
            server.locks.signOff(workspace);
        };
    }

    @Override
    public boolean isAlive(Workspace workspace) {
        return store.network.read(() -> server.locks.isAlive(workspace));
    }
}
