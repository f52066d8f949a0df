package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import java.util.Map;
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
}
