package io.github.clickhouselock.load.client;

import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.NeedsReplicas;
import io.github.clickhouselock.support.SharedCluster;

@NeedsReplicas
class ReplicaStoreTest extends ServerStoreTest {
    @Override
    Fixture fixture() {
        return SharedCluster.fixture(SharedCluster.threeReplicas(), true);
    }

    @Override
    String engine(String family) {
        return "Replicated" + family;
    }
}
