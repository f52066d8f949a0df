package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.keys.StoredKeys.Standing;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.NonManagedService;
import org.apache.camel.Ordered;
import org.apache.camel.Route;
import org.apache.camel.spi.CamelEvent;
import org.apache.camel.spi.ManagementStrategy;
import org.apache.camel.support.EventNotifierSupport;
import org.apache.camel.support.ScheduledPollConsumer;
import org.apache.camel.support.SynchronizationAdapter;

/**
 * The keys that any other polling consumer adds, as S3's does to its {@code inProgressRepository}. One that it drops,
 * as after a failed download, is given back once its poll and every exchange of that poll are over.
 */
final class PolledKeys extends EventNotifierSupport implements NonManagedService {
    private static final Executor SOON = CompletableFuture.delayedExecutor(250, TimeUnit.MILLISECONDS);

    private final CamelContext context;
    private final KeysInProgress keys;
    /** The poll that each route is in, once it has started a key. */
    private final Map<String, Poll> polls = new ConcurrentHashMap<>();

    PolledKeys(CamelContext context, KeysInProgress keys) {
        this.context = context;
        this.keys = keys;
    }

    boolean start(String key, Class<?> consumerType) {
        StartedKey entry = keys.lookInPoll(key) == Standing.FREE ? keys.tryStart(key, StartedKey.ANYONE) : null;
        if (entry == null) {
            return false;
        }
        // The caller is one of these. If there is none, nothing shows when its work is over, and the key stays.
        List<Poll> underWay = context.getRoutes().stream()
                .filter(route -> consumerType.isInstance(route.getConsumer()))
                .flatMap(route -> pollOf(route).stream())
                .toList();
        if (!underWay.isEmpty()) {
            CompletableFuture.allOf(underWay.stream().map(poll -> poll.over).toArray(CompletableFuture<?>[]::new))
                    .thenRunAsync(() -> keys.giveBack(entry), SOON);
        }
        return true;
    }

    private synchronized Optional<Poll> pollOf(Route route) {
        if (!(route.getConsumer() instanceof ScheduledPollConsumer consumer) || !consumer.isPolling()) {
            return Optional.empty();
        }
        ManagementStrategy management = context.getManagementStrategy();
        if (!management.getEventNotifiers().contains(this)) {
            start();
            management.addEventNotifier(this);
        }
        Poll poll = polls.get(route.getId());
        if (poll == null || !poll.isListing()) {
            poll = new Poll(route.getId(), consumer);
            polls.put(route.getId(), poll);
            SOON.execute(poll::watch);
        }
        return Optional.of(poll);
    }

    @Override
    public boolean isEnabled(CamelEvent event) {
        return event instanceof CamelEvent.ExchangeCreatedEvent;
    }

    @Override
    public void notify(CamelEvent event) {
        Exchange exchange = ((CamelEvent.ExchangeEvent) event).getExchange();
        Poll poll = exchange.getFromRouteId() == null ? null : polls.get(exchange.getFromRouteId());
        if (poll != null && poll.isListing()) {
            poll.include(exchange);
        }
    }

    /** One poll of one consumer, and its exchanges. */
    private final class Poll {
        final CompletableFuture<Void> over = new CompletableFuture<>();
        private final String routeId;
        private final ScheduledPollConsumer consumer;
        private final long number;
        private final AtomicInteger open = new AtomicInteger();

        Poll(String routeId, ScheduledPollConsumer consumer) {
            this.routeId = routeId;
            this.consumer = consumer;
            number = consumer.getCounter();
        }

        boolean isListing() {
            return consumer.isPolling() && consumer.getCounter() == number;
        }

        void include(Exchange exchange) {
            open.incrementAndGet();
            exchange.getExchangeExtension().addOnCompletion(new SynchronizationAdapter() {
                @Override
                public void onDone(Exchange done) {
                    open.decrementAndGet();
                }

                @Override
                public int getOrder() {
                    return Ordered.LOWEST;
                }
            });
        }

        // Camel has no event for the end of a poll.
        void watch() {
            if (!isListing() && open.get() == 0) {
                polls.remove(routeId, this);
                over.complete(null);
            } else if (!context.isStopped()) {
                SOON.execute(this::watch);
            }
        }
    }
}
