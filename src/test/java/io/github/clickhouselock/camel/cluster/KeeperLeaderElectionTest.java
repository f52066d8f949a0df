package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;

class KeeperLeaderElectionTest extends LeaderElectionContract {
    KeeperLeaderElectionTest() {
        super(new Fixture(Protocol.KEEPER));
    }
}
