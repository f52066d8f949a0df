package io.github.clickhouselock.simulation.loads;

import java.util.Random;

class ModelReplicaStoreTest extends ModelStoreTest {
    @Override
    ModelServer server() {
        return new ModelCluster(RemovedRule.NONE, new Random(1));
    }
}
