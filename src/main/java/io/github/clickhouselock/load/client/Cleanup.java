package io.github.clickhouselock.load.client;

import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.Recovery;
import io.github.clickhouselock.load.run.Sweeper;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finishes or drops what dead nodes have left, on every server that answers. Thread-safe. */
record Cleanup(OwnServers servers, Placements placements, LoadWatch watch, Supplier<ClientLocks> locks) {
    private static final Logger LOG = LoggerFactory.getLogger(LoadAttempt.LOGGER);

    /** For the table with this lock, or for every table. */
    void run(String lockName) throws InterruptedException {
        List<StoreException> failures = new ArrayList<>();
        try {
            Map<Server, List<Workspace>> listed = servers.answers(placements::workspaces);
            watch.sawAll(listed.values().stream().flatMap(List::stream).toList());
            Set<TableName> tried = new HashSet<>();
            for (var found : listed.entrySet()) {
                for (Workspace workspace : found.getValue()) {
                    try {
                        // Every server lists the heads in Keeper.
                        if (isLeft(workspace, lockName)
                                && !tried.contains(workspace.stem())
                                && end(workspace, found.getKey())) {
                            tried.add(workspace.stem());
                        }
                    } catch (StoreException e) {
                        // One table, such as another team's, must not keep the others waiting.
                        failures.add(e);
                    }
                }
            }
        } catch (Server.ForeignConnection e) {
            LOG.debug("This client cannot load, so it leaves what other nodes' loads left", e);
        }
        if (!failures.isEmpty()) {
            placements.lookAfresh();
            throw failures.get(0);
        }
    }

    private boolean isLeft(Workspace workspace, String lockName) {
        return !workspace.needsOperator()
                && (lockName.equals("*")
                        || lockName.equals(TargetNames.lockName(
                                workspace.load().target(), servers.lockTable().database())))
                && !locks.get().isAlive(workspace);
    }

    /** True if no other server could do more for it. */
    private boolean end(Workspace workspace, Server listedBy) throws InterruptedException {
        Placements.Place place = placements.of(workspace, listedBy, false).orElse(null);
        if (place == null) {
            return false;
        }
        LoadStore store = placements.open(place);
        TableName target = workspace.load().target();
        new Sweeper(store, locks.get()).sweep(List.of(workspace));
        Optional<TableLock> free = workspace.isDue() ? locks.get().tryLock(target) : Optional.empty();
        if (free.isPresent()) {
            try (TableLock lock = free.get()) {
                new Recovery(store, lock).finishAll(Question.about(target, List.of()));
            }
        }
        return workspace.isDue() && workspace.isSharded();
    }
}
