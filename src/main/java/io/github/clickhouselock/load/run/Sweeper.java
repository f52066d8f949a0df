package io.github.clickhouselock.load.run;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Workspace;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drops the uploads of nodes that have died. It needs no lock, because a drop and a commit cannot both succeed. */
public record Sweeper(LoadStore store, Locks locks) {
    private static final Logger LOG = LoggerFactory.getLogger(LoadAttempt.LOGGER);

    public void sweep(List<Workspace> workspaces) {
        for (Workspace workspace : workspaces) {
            if (workspace.isCommitted() || locks.isAlive(workspace)) {
                continue;
            }
            LOG.info(
                    "Dropping what {} left of the {}",
                    Text.oneLine(workspace.load().owner()),
                    workspace.load().describe());
            if (workspace.head() != null) {
                discard(store, workspace);
            } else if (isStillHeadless(workspace)) {
                store.drop(workspace);
            }
        }
    }

    /** Does nothing to a workspace that has been committed. */
    static void discard(LoadStore store, Workspace upload) {
        if (store.dropUpload(upload)) {
            store.drop(upload.headless());
        }
    }

    private boolean isStillHeadless(Workspace workspace) {
        return store.survey(Question.about(workspace.load().target(), List.of())).workspaces().stream()
                .noneMatch(again -> again.stem().equals(workspace.stem()) && again.head() != null);
    }
}
