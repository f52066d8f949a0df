package io.github.clickhouselock;

import io.github.clickhouselock.support.Fixture;

class KeeperContractTest extends SharingContract {
    KeeperContractTest() {
        super(new Fixture(Protocol.KEEPER));
    }
}
