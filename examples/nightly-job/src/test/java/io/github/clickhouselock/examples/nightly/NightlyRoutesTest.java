package io.github.clickhouselock.examples.nightly;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.apache.camel.CamelContext;
import org.apache.camel.ProducerTemplate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class NightlyRoutesTest {
    @Test
    void oneNodeRunsTheJobHoweverManyFire() throws Exception {
        try (var cluster = new Cluster("* * * * * ?", "10m")) {
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> !cluster.snapshots().isEmpty());

            // Each node fires once more, after the job has ended.
            for (CamelContext node : cluster.nodes()) {
                try (ProducerTemplate template = node.createProducerTemplate()) {
                    template.sendBody("direct:nightly", "");
                }
            }

            assertThat(cluster.snapshots()).singleElement().asString().endsWith("\t5050");
        }
    }
}
