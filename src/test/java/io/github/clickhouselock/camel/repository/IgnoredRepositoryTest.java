package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warnings;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Camel takes a repository on any file consumer, and asks it only if another option says so. */
class IgnoredRepositoryTest {
    private static final String ADVICE = "every node would take every file. Add idempotent=true";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final Nodes nodes = new Nodes(db);

    @TempDir
    Path inbox;

    private String uri(String options) {
        return "file:" + inbox + "?initialDelay=0&idempotentRepository=#files&" + options;
    }

    @ParameterizedTest
    @ValueSource(strings = {"delete=true", "readLock=changed", "noop=true&idempotent=false"})
    void aRouteThatWouldNeverAskItDoesNotStart(String options) {
        assertThatThrownBy(() -> nodes.start(
                        db.server.url(), "", r -> r.from(uri(options)).log("taken")))
                .hasStackTraceContaining(ADVICE);
    }

    @Test
    void aPollThatWouldNeverAskItTakesNoFile() throws Exception {
        Path file = Files.writeString(inbox.resolve("a.csv"), "a");
        Nodes.Node node =
                nodes.start(db.server.url(), "", r -> r.from("direct:in").pollEnrich(uri("delete=true"), 200));

        try (Warnings warnings = new Warnings()) {
            await().until(() -> {
                node.send("poll");
                return !warnings.at("", ADVICE).isEmpty();
            });
        }
        assertThat(file).exists();
    }
}
