package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.builder.LambdaRouteBuilder;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.test.junit5.CamelTestSupport;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A context whose lock component talks through a proxy, and a rival client that does not. */
abstract class RouteTest extends CamelTestSupport {
    static final String SALES = "clickhouse-lock:sales";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    final FaultProxy proxy = db.proxy();
    final LockClient rival = db.client("rival");
    final List<String> steps = new CopyOnWriteArrayList<>();

    @Override
    protected CamelContext createCamelContext() throws Exception {
        CamelContext created = super.createCamelContext();
        created.addComponent(ClickHouseLockComponent.SCHEME, db.component(proxy.url()));
        return db.closing(created);
    }

    void routes(LambdaRouteBuilder routes) throws Exception {
        RouteBuilder.addRoutes(context, routes);
    }

    static ClickHouseLockPolicy lock(String options) {
        return new ClickHouseLockPolicy(SALES + options);
    }

    Exchange send(String uri) {
        return template.send(uri, exchange -> exchange.getIn().setBody("a,b"));
    }

    CompletableFuture<Exchange> sendAsync(String uri) {
        return template.asyncSend(uri, exchange -> exchange.getIn().setBody("a,b"));
    }

    /** Records that a step ran, and whether the lock was taken at that time. */
    Processor step(String name) {
        return exchange -> steps.add(name + (isLocked() ? " locked" : " free"));
    }

    boolean isLocked() {
        return rival.status("sales").isLocked();
    }

    /** A step that lasts until its lease is lost, and a rival has taken and freed the lock. */
    Processor outlastLease() {
        return exchange -> {
            proxy.cut();
            rival.acquire(db.request("sales")).close();
            proxy.heal();
            steps.add("outlasted");
        };
    }

    static void fail(Exchange exchange) {
        exchange.setException(new IOException("the step failed"));
    }
}
