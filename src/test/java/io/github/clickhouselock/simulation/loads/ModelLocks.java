package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The table's lock, and those that show which nodes are alive. */
final class ModelLocks {
    private final Runnable fence;
    private final Map<TableName, Object> announced = new LinkedHashMap<>();
    private Hold holder;
    private long lastToken;

    /** {@code fence} ends the running statements of earlier holders. */
    ModelLocks(Runnable fence) {
        this.fence = fence;
    }

    final class Hold implements TableLock {
        private final long token = ++lastToken;
        private final Object node;
        private final Runnable step;
        private boolean knowsItsLoss;
        private int borrowers;

        private Hold(Object node, Runnable step) {
            this.node = node;
            this.step = step;
        }

        /** For a load under a hold that its caller ends. */
        Hold borrowed() {
            borrowers++;
            return this;
        }

        boolean isHeld() {
            return equals(holder);
        }

        @Override
        public long token() {
            return token;
        }

        @Override
        public void requireValid() {
            if (knowsItsLoss) {
                throw StoreException.unavailable("The lock was lost");
            }
        }

        @Override
        public void guarded(Consumer<String> statement) {
            throw new AssertionError("The model takes no SQL");
        }

        @Override
        public void close() {
            step.run();
            if (borrowers-- > 0) {
                return;
            }
            knowsItsLoss = true;
            if (isHeld()) {
                holder = null;
            }
        }
    }

    boolean isBusy() {
        return holder != null;
    }

    /** Null if it is busy. */
    Hold tryLock(Object node, Runnable step) {
        if (holder != null) {
            return null;
        }
        fence.run();
        holder = new Hold(node, step);
        return holder;
    }

    void announce(Workspace workspace, Object node) {
        announced.put(workspace.stem(), node);
    }

    void signOff(Workspace workspace) {
        announced.remove(workspace.stem());
    }

    boolean isAlive(Workspace workspace) {
        return announced.containsKey(workspace.stem());
    }

    /** The node finds that out before a rival can enter. */
    void expireLeasesOf(Object node) {
        announced.values().removeIf(node::equals);
        if (holder != null && holder.node.equals(node)) {
            holder.knowsItsLoss = true;
            holder = null;
        }
    }

    /** The node is not told. */
    void forceRelease(Object node) {
        if (holder != null && holder.node.equals(node)) {
            holder = null;
        }
    }
}
