package io.github.clickhouselock.support;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class GateTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @Test
    void oneThatMeetsNoStatementFailsItsTestUnlessItIsWithdrawn() {
        FaultProxy proxy = db.proxy();
        proxy.holdRequest(sql -> false).withdraw();
        proxy.requireGatesMet();

        proxy.holdRequest(sql -> false);

        assertThatThrownBy(proxy::requireGatesMet).hasMessage("This gate met no statement");
    }
}
