package io.github.clickhouselock.load.client;

import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.NeedsReplicas;
import io.github.clickhouselock.support.ThreeReplicas;

@NeedsReplicas
class ReplicaStoreTest extends ServerStoreTest {
    @Override
    Fixture fixture() {
        return ThreeReplicas.fixture(true);
    }

    @Override
    String engine(String family) {
        return "Replicated" + family;
    }
}
