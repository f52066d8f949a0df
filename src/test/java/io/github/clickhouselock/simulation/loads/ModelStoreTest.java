package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.TableLock;
import java.util.List;

class ModelStoreTest extends LoadStoreContract {
    private final ModelServer server = server();
    private final ModelStore store = server.store(Network.RELIABLE);

    ModelServer server() {
        return new ModelServer(RemovedRule.NONE);
    }

    @Override
    protected LoadStore store() {
        return store;
    }

    @Override
    protected TableRef target() {
        return ModelServer.EVENTS;
    }

    @Override
    protected TableLock lock() {
        return server.locks.tryLock(this, () -> {});
    }

    @Override
    protected void forceRelease() {
        server.locks.forceRelease(this);
    }

    @Override
    protected Stager stager(Mode mode, List<String> partitions) {
        return store.stager(
                new Load(target().name(), "file", mode, "node", server.now),
                List.of(new ModelFile("file", partitions)));
    }

    @Override
    protected void insert(String partition) {
        server.insert(partition, "other" + server.newName());
    }

    @Override
    protected void merge() {
        server.events.merge("a");
    }
}
