package io.github.clickhouselock;

import io.github.clickhouselock.support.Fixture;

class ClassicContractTest extends LockContract {
    ClassicContractTest() {
        super(new Fixture(Protocol.CLASSIC));
    }
}
