package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;

@Slow
class KeeperLeaderElectionTest extends LeaderElectionContract {
    KeeperLeaderElectionTest() {
        super(new Fixture(Protocol.KEEPER));
    }
}
