package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;

class QueueLeaderElectionTest extends LeaderElectionContract {
    QueueLeaderElectionTest() {
        super(new Fixture(Protocol.QUEUE));
    }
}
