package io.github.clickhouselock.benchmark;

import com.zaxxer.hikari.HikariDataSource;
import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.processor.idempotent.jdbc.JdbcMessageIdRepository;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.DefaultExchange;

/** One {@code idempotentConsumer} route on our repository, empty and full, and on Camel's JDBC repository. */
final class Keys {
    static final Work WORK = new Work("keys", "New keys, 256 in flight", 1, 256, true, 0, "");

    private static final int REMEMBERED = 1_000_000;
    private static final String EMPTY = "queue";
    private static final String FULL = "queue, 1M keys";
    private static final String JDBC = "JDBC repository";
    private static final String FULL_TABLE = "full";

    private final ClickHouseServer server;
    private final String database;
    private final String postgresUrl;
    private int emptyTables;

    Keys(ClickHouseServer server, String database, String postgresUrl) {
        this.server = server;
        this.database = database;
        this.postgresUrl = postgresUrl;
    }

    List<Contender> contenders() {
        return List.of(
                new Peers.Peer(EMPTY, () -> ours("empty_" + ++emptyTables)),
                new Peers.Peer(FULL, () -> ours(FULL_TABLE)),
                new Peers.Peer(JDBC, this::jdbc));
    }

    /** Fills the full table under a running client, and says what that and more work did to the heap. */
    String fill(Duration length) throws Exception {
        try (RouteClient client = ours(FULL_TABLE)) {
            client.drive(WORK.inFlight(), new Run(WORK, Duration.ZERO, length));
            long before = Scale.heap();
            // They are spread like the keys of the runs, so that a batch of look-ups touches the whole table.
            server.query("INSERT INTO " + database + "." + FULL_TABLE + "_keys (name, finished, retention_ms)"
                    + " SELECT concat('bench:', " + rememberedKey("number") + "), 1, "
                    + Duration.ofDays(30).toMillis() + " FROM numbers(" + REMEMBERED + ")");
            if (client.isNew(
                    server.query("SELECT " + rememberedKey("toUInt64(7)")).strip(), () -> {})) {
                throw new IllegalStateException("A remembered key was taken for new");
            }
            client.drive(WORK.inFlight(), new Run(WORK, Duration.ZERO, length));
            return String.format(
                    "keys: heap %,d KB before and %,d KB after %,d remembered keys",
                    before / 1024, Scale.heap() / 1024, REMEMBERED);
        }
    }

    private static String rememberedKey(String number) {
        return "toString(reinterpretAsUUID(sipHash128(" + number + ")))";
    }

    static String ratios(Report report) {
        return String.format(
                "keys: %.2f times the JDBC repository's rate; a full table takes %.2f times an empty one's time",
                report.rate(WORK, EMPTY) / report.rate(WORK, JDBC), report.rate(WORK, EMPTY) / report.rate(WORK, FULL));
    }

    private RouteClient ours(String table) throws Exception {
        return route(
                CamelLock.context(server.serverUrl(database), "queue", table),
                new ClickHouseIdempotentRepository("clickhouse-lock:bench"),
                () -> {});
    }

    private RouteClient jdbc() throws Exception {
        HikariDataSource pool = Peers.pool(postgresUrl);
        return route(new DefaultCamelContext(), new JdbcMessageIdRepository(pool, "bench"), pool::close);
    }

    private static RouteClient route(CamelContext context, IdempotentRepository repository, Runnable closer)
            throws Exception {
        RouteBuilder.addRoutes(
                context,
                r -> r.from("direct:in")
                        .idempotentConsumer(r.header("key"), repository)
                        .process(exchange ->
                                exchange.getIn().getBody(Runnable.class).run()));
        context.start();
        return new RouteClient(context, CamelLock.entry(context, "direct:in"), closer);
    }

    // A repository's methods block, so both kinds get a thread for each exchange in flight.
    private record RouteClient(CamelContext context, Processor route, Runnable closer)
            implements Contender.BlockingClient {
        @Override
        public void cycle(String name, Runnable segment) throws Exception {
            ThreadLocalRandom random = ThreadLocalRandom.current();
            if (!isNew(new UUID(random.nextLong(), random.nextLong()).toString(), segment)) {
                throw new IllegalStateException("A new key was taken for a duplicate");
            }
        }

        boolean isNew(String key, Runnable segment) throws Exception {
            Exchange exchange = new DefaultExchange(context);
            exchange.getIn().setHeader("key", key);
            exchange.getIn().setBody(segment);
            route.process(exchange);
            if (exchange.getException() != null) {
                throw exchange.getException();
            }
            return !exchange.getProperty(Exchange.DUPLICATE_MESSAGE, false, Boolean.class);
        }

        @Override
        public void close() {
            context.stop();
            closer.run();
        }
    }
}
