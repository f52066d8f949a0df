package io.github.clickhouselock.shedlock;

import io.github.clickhouselock.Protocol;

class KeeperProviderTest extends ProviderContract {
    KeeperProviderTest() {
        super(Protocol.KEEPER);
    }
}
