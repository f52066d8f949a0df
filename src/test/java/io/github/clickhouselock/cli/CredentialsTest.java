package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Rows;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CredentialsTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    @ParameterizedTest
    @CsvSource({
        "reader, '', --url http://app:s3cret@SERVER",
        "reader, wrong, --url http://SERVER?user=app&password=s3cret",
        "reader, s3cret, --url http://app@SERVER",
        "reader, s3cret, --url http://reader:wrong@SERVER --user app"
    })
    void whatIsTypedWinsAndTheEnvironmentFillsInTheRest(String user, String password, String typed) throws Exception {
        String server = db.server.url().replace("http://", "") + "/" + db.database;

        Tool tool = new Tool(
                db,
                Map.of("CLICKHOUSE_USER", user, "CLICKHOUSE_PASSWORD", password),
                ("run sales " + typed.replace("SERVER", server) + " -- echo ran").split(" ", -1));

        assertThat(tool.result()).isEqualTo("ran\n");
    }

    @ParameterizedTest
    @CsvSource({
        "list --password s3cret, set CLICKHOUSE_PASSWORD",
        "list --password=s3cret, set CLICKHOUSE_PASSWORD",
        "list --uri=http://app:s3cret@SERVER, http://app:xxxxxx@",
        "check http://SERVER?user=app&password=s3cret, password=xxxxxx"
    })
    void aMistakenArgumentIsShownWithoutItsPassword(String typed, String shown) throws Exception {
        Tool tool = new Tool(
                db,
                Map.of(),
                typed.replace("http://SERVER", db.server.url())
                        .replace("SERVER", db.server.url().replace("http://", ""))
                        .split(" ", -1));

        assertThat(tool.status()).isEqualTo(2);
        assertThat(tool.err()).contains(shown).doesNotContain("s3cret");
    }

    @Test
    void aUserWithoutTheFencesGrantsRunsAJobWhoseGuardFailsItsStatement() throws Exception {
        db.client("creator").check();
        Rows rows = Rows.create(db);

        String guard = new Tool(
                        db,
                        Map.of("CLICKHOUSE_USER", "no_processes"),
                        "run",
                        "sales",
                        "--",
                        "printenv",
                        "CLICKHOUSE_LOCK_GUARD")
                .result();

        assertThatThrownBy(() -> db.server.query("SELECT 1 WHERE " + guard))
                .hasMessageContaining("SELECT ON system.processes");
        assertThatThrownBy(() -> rows.delete(0, guard)).hasMessageContaining("SELECT ON system.processes");
        assertThat(rows.unfinishedMutations()).isZero();
    }
}
