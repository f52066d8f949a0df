package io.github.clickhouselock;

import io.github.clickhouselock.support.Fixture;

class ClassicContractTest extends ServerContract {
    ClassicContractTest() {
        super(new Fixture(Protocol.CLASSIC));
    }
}
