package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Workspace;

/** A workspace that has its plan, and what publishes it and ends it once it is committed. */
record Commit(Workspace planned, Publish publish) {
    interface Publish {
        void run(Workspace committed) throws InterruptedException;
    }
}
