package io.github.clickhouselock.faults;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.NeedsReplicas;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(240)
@NeedsReplicas
class ReplicaFaultTest {
    @Test
    void oneRoundOfEveryFaultBreaksNoPromiseWithNoProtocolSet() throws Exception {
        FaultSuiteTest.assertNoPromiseIsBroken(
                FaultSuiteTest.oneRound(Protocol.KEEPER).onNewReplicas());
    }
}
