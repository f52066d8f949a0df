package io.github.clickhouselock;

import io.github.clickhouselock.support.Fixture;

class QueueContractTest extends SharingContract {
    QueueContractTest() {
        super(new Fixture(Protocol.QUEUE));
    }
}
