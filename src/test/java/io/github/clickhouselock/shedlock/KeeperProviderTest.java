package io.github.clickhouselock.shedlock;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Slow;

@Slow
class KeeperProviderTest extends ProviderContract {
    KeeperProviderTest() {
        super(Protocol.KEEPER);
    }
}
