package io.github.clickhouselock;

import io.github.clickhouselock.support.Fixture;

class KeeperContractTest extends LockContract {
    KeeperContractTest() {
        super(new Fixture(Protocol.KEEPER));
    }
}
