package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.camel.AsyncProcessor;
import org.apache.camel.AsyncProducer;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.support.DefaultExchange;

/** Ours, through a Camel route with the policy. */
record CamelLock(String name, String serverUrl) implements Contender {
    static CamelContext context(String serverUrl, String protocol, String table) {
        ClickHouseLockComponent component = new ClickHouseLockComponent();
        component.setServerUrl(serverUrl);
        component.setProtocol(protocol);
        component.setTable(table);
        CamelContext context = new DefaultCamelContext();
        context.addComponent("clickhouse-lock", component);
        return context;
    }

    static AsyncProcessor entry(CamelContext context, String uri) throws Exception {
        AsyncProducer producer = context.getEndpoint(uri).createAsyncProducer();
        context.addService(producer);
        return producer;
    }

    @Override
    public boolean runs(Work work) {
        return !name.equals("classic")
                || !(work.id().equals("linger") || work.id().equals("four256"));
    }

    @Override
    public Client connect(Work work) throws Exception {
        CamelContext context = context(serverUrl, name, name + "_" + work.id());
        RouteBuilder.addRoutes(
                context,
                r -> r.from("direct:in")
                        .policy(new ClickHouseLockPolicy(
                                "clickhouse-lock:bench?key=${header.name}&timeout=5m" + work.options()))
                        .process(exchange ->
                                exchange.getIn().getBody(Runnable.class).run()));
        context.start();
        RouteClient client = new RouteClient(context, entry(context, "direct:in"));
        return work.isSynchronous() ? new OneThread(client) : client;
    }

    private record OneThread(RouteClient client) implements BlockingClient {
        @Override
        public void cycle(String name, Runnable segment) throws Exception {
            Exchange exchange = client.exchange(name, segment);
            client.route().process(exchange);
            if (exchange.getException() != null) {
                throw exchange.getException();
            }
        }

        @Override
        public void close() {
            client.close();
        }
    }

    private record RouteClient(CamelContext context, AsyncProcessor route) implements Client {
        private Exchange exchange(String lock, Runnable segment) {
            Exchange exchange = new DefaultExchange(context);
            exchange.getIn().setHeader("name", lock);
            exchange.getIn().setBody(segment);
            return exchange;
        }

        // Waiting needs no thread here, so exchanges are kept in flight as an asynchronous consumer would.
        @Override
        public void drive(int inFlight, Run run) throws Exception {
            List<CompletableFuture<Void>> lanes = Stream.generate(CompletableFuture<Void>::new)
                    .limit(inFlight)
                    .toList();
            lanes.forEach(lane -> next(run, lane));
            // Classic's backlog would take minutes to drain; closing the client cancels it.
            CompletableFuture.allOf(lanes.toArray(CompletableFuture<?>[]::new))
                    .completeOnTimeout(null, run.nanosLeft() + TimeUnit.SECONDS.toNanos(1), TimeUnit.NANOSECONDS)
                    .get();
        }

        private void next(Run run, CompletableFuture<Void> lane) {
            long start = System.nanoTime();
            Exchange exchange = exchange(run.nextName(), run::segment);
            route.process(exchange, sync -> {
                if (run.isOver()) {
                    lane.complete(null);
                } else if (exchange.getException() != null) {
                    lane.completeExceptionally(exchange.getException());
                } else {
                    run.record(this, start);
                    next(run, lane);
                }
            });
        }

        @Override
        public void close() {
            context.stop();
        }
    }
}
