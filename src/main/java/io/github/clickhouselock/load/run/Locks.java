package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.sql.TableName;

/** The locks that a load takes, on one caller's terms. */
public interface Locks {
    /** The one under which this table's loads are committed and published. */
    TableLock lock(TableName target) throws InterruptedException;

    /** Takes a lock of the workspace's own, which only shows that its node is alive. Running the result releases it. */
    Runnable announce(Workspace workspace) throws InterruptedException;

    boolean isAlive(Workspace workspace);
}
