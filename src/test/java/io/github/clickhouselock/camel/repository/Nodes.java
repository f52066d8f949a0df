package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.support.Fixture;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.builder.LambdaRouteBuilder;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.ScheduledPollConsumer;

/** Camel contexts on one lock table, each with the repository {@code #files}. */
final class Nodes {
    /** How the application has dressed the repository. */
    enum Dress {
        PLAIN,
        SUBCLASS,
        WRAPPER
    }

    record Node(CamelContext context, ClickHouseIdempotentRepository repository) {
        Exchange send(String id) {
            return context.createProducerTemplate()
                    .send("direct:in", e -> e.getIn().setBody(id));
        }

        CompletableFuture<Exchange> sendAsync(String id) {
            return CompletableFuture.supplyAsync(() -> send(id), task -> new Thread(task).start());
        }

        /** Returns once a whole poll has begun and ended. */
        void awaitPoll() {
            var consumer = (ScheduledPollConsumer) context.getRoutes().get(0).getConsumer();
            long before = consumer.getCounter();
            await().until(() -> consumer.getCounter() > before + 1);
        }
    }

    private final Fixture db;

    Nodes(Fixture db) {
        this.db = db;
    }

    Node start(String url, String options, LambdaRouteBuilder routes) throws Exception {
        return start(url, options, Dress.PLAIN, routes);
    }

    Node start(String url, String options, Dress dress, LambdaRouteBuilder routes) throws Exception {
        CamelContext context = db.closing(new DefaultCamelContext());
        context.getShutdownStrategy().setTimeout(5);
        context.addComponent(ClickHouseLockComponent.SCHEME, db.component(url));
        String uri = "clickhouse-lock:inbox" + options;
        var repository = dress == Dress.SUBCLASS ? new Subclass(uri) : new ClickHouseIdempotentRepository(uri);
        repository.setCamelContext(context);
        context.getRegistry().bind("files", dress == Dress.WRAPPER ? new Wrapper(repository) : repository);
        RouteBuilder.addRoutes(context, routes);
        context.start();
        repository.start();
        return new Node(context, repository);
    }

    /** The finished keys, without the repository's name. */
    List<String> finished() {
        String names = db.protocol == Protocol.QUEUE
                ? "SELECT name FROM " + db.qualified() + "_keys FINAL WHERE finished"
                : "SELECT arrayJoin(marks).1 FROM " + db.qualified() + "_keys";
        return db.server
                .query(names)
                .lines()
                .map(name -> name.substring("inbox:".length()))
                .toList();
    }

    void awaitNoLease() {
        LockClient observer = db.client("observer");
        await().untilAsserted(() -> assertThat(observer.list("inbox")).isEmpty());
    }

    private static final class Subclass extends ClickHouseIdempotentRepository {
        Subclass(String uri) {
            super(uri);
        }

        @Override
        public boolean add(String key) {
            return super.add(key);
        }

        @Override
        public boolean remove(String key) {
            return super.remove(key);
        }
    }

    /** It has only the methods that the interface requires, so no exchange gets through it. */
    private record Wrapper(IdempotentRepository real) implements IdempotentRepository {
        @Override
        public boolean add(String key) {
            return real.add(key);
        }

        @Override
        public boolean contains(String key) {
            return real.contains(key);
        }

        @Override
        public boolean remove(String key) {
            return real.remove(key);
        }

        @Override
        public boolean confirm(String key) {
            return real.confirm(key);
        }

        @Override
        public void clear() {
            real.clear();
        }

        @Override
        public void start() {
            real.start();
        }

        @Override
        public void stop() {
            real.stop();
        }
    }
}
