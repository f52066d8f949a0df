package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.Fixture;
import java.util.concurrent.CountDownLatch;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.component.objectstore.ObjectStoreEndpoint;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A consumer that is not Camel's file consumer, and drops a key on a failed download as the one for S3 does. */
class DroppedKeyTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @Test
    void aDroppedKeyFreesItselfAndOneWhoseExchangeIsQueuedDoesNot() throws Exception {
        Nodes nodes = new Nodes(db);
        LockClient observer = db.client("observer");
        CountDownLatch mayEnd = new CountDownLatch(1);
        Node node = nodes.start(
                db.server.url(), "", r -> r.from("seda:load?pollTimeout=20").process(e -> mayEnd.await()));
        var consumer = new ObjectStoreEndpoint(node.context(), node.repository());
        RouteBuilder.addRoutes(node.context(), r -> r.from(consumer).to("seda:load"));

        await().until(() -> consumer.tries("broken") > 1);

        assertThat(observer.status("inbox:good").isLocked()).isTrue();
        assertThat(consumer.tries("good")).isEqualTo(1);
        consumer.empty();
        mayEnd.countDown();
        nodes.awaitNoLease();
    }
}
