package io.github.clickhouselock.load;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drops the uploads of nodes that have died. It needs no lock, because a drop and a commit cannot both succeed. */
record Sweeper(Home home, LockClient client) {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);

    void sweep(List<Workspace> workspaces) {
        for (Workspace workspace : workspaces) {
            if (workspace.isCommitted()
                    || client.status(workspace.livenessLock()).isLocked()) {
                continue;
            }
            LOG.info(
                    "Dropping what {} left of the {}",
                    Text.oneLine(workspace.load().owner()),
                    workspace.load().describe());
            if (workspace.head() != null) {
                home.discardStaged(workspace);
            } else if (isStillHeadless(workspace)) {
                home.dropAll(workspace, workspace.others(), true);
            }
        }
    }

    // A listing can miss a head that is being renamed.
    private boolean isStillHeadless(Workspace workspace) {
        Load load = workspace.load();
        return home.survey(Home.Question.about(load.target(), List.of())).workspaces().stream()
                .anyMatch(again -> again.stem().equals(workspace.stem()) && again.head() == null);
    }
}
