package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warnings;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.camel.console.DevConsole;
import org.apache.camel.console.DevConsoleRegistry;
import org.apache.camel.main.Main;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A password in the server's URL is in nothing that camel-main prints. */
class PasswordsTest {
    private static final String COMPONENT = "camel.component.clickhouse-lock.";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    private final String url = db.server.url().replace("//", "//app:s3cret@") + "/" + db.database;

    @TempDir
    Path folder;

    private Main application(String properties, String endpoint) throws Exception {
        Path file = Files.writeString(
                folder.resolve("application.properties"),
                properties
                                .replace("=URL", "=" + url)
                                .replace(
                                        "=QUERY",
                                        "=" + db.server.url() + "/" + db.database + "?user=app&password=s3cret")
                        + "\n" + COMPONENT + "table=" + db.table);
        Main main = new Main();
        db.closing(main::stop);
        main.setDefaultPropertyPlaceholderLocation("file:" + file);
        main.configure().addLambdaRouteBuilder(r -> r.from("direct:in").to(endpoint));
        return main;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                COMPONENT + "serverUrl=URL",
                COMPONENT + "server-url=QUERY",
                COMPONENT + "serverUrl={{warehouse.dsn}}\nwarehouse.dsn=URL",
                COMPONENT + "serverUrl=URL\ncamel.main.additionalSensitiveKeywords=pin",
                COMPONENT
                        + "serverUrl=URL\ncamel.beans.second=#class:io.github.clickhouselock.camel.ClickHouseLockComponent"
                        + "\ncamel.beans.second.serverUrl=URL"
            })
    void theStartUpSummariesMaskIt(String properties) throws Exception {
        Main main = application(properties, "clickhouse-lock:sales");

        try (Warnings log = new Warnings()) {
            main.start();
            main.getCamelTemplate().sendBody("direct:in", "");

            assertThat(log.at("INFO", COMPONENT + "server")).isNotEmpty();
            assertThat(log.at("", "s3cret")).isEmpty();
        }
    }

    @Test
    void theConsoleOfTheConfigurationMasksItInItsText() throws Exception {
        Main main =
                application(COMPONENT + "serverUrl=URL\ncamel.main.devConsoleEnabled=true", "clickhouse-lock:sales");
        main.start();

        DevConsole console = DevConsoleRegistry.get(main.getCamelContext()).resolveById("main-configuration");

        assertThat(console.call(DevConsole.MediaType.TEXT).toString())
                .contains("serverUrl")
                .doesNotContain("s3cret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"serverUrl=URL", "password=s3cret"})
    void anEndpointThatIsGivenOneIsRefusedWithoutShowingIt(String option) throws Exception {
        Main main =
                application(COMPONENT + "serverUrl=URL", "clickhouse-lock:sales?" + option.replace("=URL", "=" + url));

        assertThat(Throwables.getStackTrace(catchThrowable(main::start)))
                .contains("is an option of the component")
                .doesNotContain("s3cret");
    }
}
