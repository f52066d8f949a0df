package io.github.clickhouselock.store.fence;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Rows;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The rough search must find each mutation that the exact one does, in the text that the server keeps of it. */
class GuardsTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    private final Guards none = Guards.none(new TableName(db.database, db.table), "sales");

    @Test
    void bothSearchesFindAGuardByItsClaimOrItsTokenAndNeitherFindsAnother() throws Exception {
        Lease lease = db.client("a").acquire(db.request("sales"));
        stallADelete(lease.guard());

        assertFound(none.withClaims(List.of(lease.id())), true);
        assertFound(none.withClaims(List.of(Guard.revokedId(lease.id()))), true);
        assertFound(none.withTokensBelow(lease.token().orElseThrow() + 1), true);
        assertFound(none.withClaims(List.of("another")), false);
    }

    @Test
    void bothSearchesFindTheGuardThatIsNeverTrue() {
        stallADelete(Guard.NEVER);

        assertFound(none, true);
    }

    private void stallADelete(String guard) {
        Rows rows = Rows.create(db);
        rows.stall();
        rows.delete(0, guard);
    }

    private void assertFound(Guards guards, boolean expected) {
        String unfinished = " FROM system.mutations WHERE NOT is_done AND database = '" + db.database + "' AND ";
        String command =
                db.server.query("SELECT command" + unfinished + Guards.anyGuardIn("command") + " FORMAT TSVRaw");

        assertThat(command).isNotEmpty();
        assertThat(guards.mayBeIn(command)).as("the rough search").isEqualTo(expected);
        assertThat(db.server.query("SELECT count()" + unfinished + guards.anyIn("command")))
                .as("the exact search")
                .isEqualTo(expected ? "1" : "0");
    }
}
