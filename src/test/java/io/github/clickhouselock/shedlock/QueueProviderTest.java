package io.github.clickhouselock.shedlock;

import io.github.clickhouselock.Protocol;

class QueueProviderTest extends ProviderContract {
    QueueProviderTest() {
        super(Protocol.QUEUE);
    }
}
