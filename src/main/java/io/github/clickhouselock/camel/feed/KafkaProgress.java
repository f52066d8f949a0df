package io.github.clickhouselock.camel.feed;

import io.github.clickhouselock.internal.Text;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.support.ExchangeHelper;
import org.apache.camel.support.SynchronizationAdapter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ties a consumer's progress to the load of one batch: its offsets are committed once the whole exchange has succeeded, and only then. */
public final class KafkaProgress extends SynchronizationAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaProgress.class);
    private static final String PROPERTY = "CamelClickHouseLockKafkaBatch";

    /** Kafka's own clients that have gone past a batch. A route that is started again has new ones, which resume at the committed offsets. */
    private static final Set<Object> PAST_A_BATCH =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private final KafkaBatch batch;
    private final Object client;
    private final String table;
    private volatile boolean isLoaded;

    private KafkaProgress(KafkaBatch batch, Object client, String table) {
        this.batch = batch;
        this.client = client;
        this.table = table;
    }

    /**
     * Call it before the load, and run the result if that succeeds.
     *
     * @throws IllegalArgumentException if a failure of the load would not bring the batch back
     */
    public static Runnable begin(Exchange exchange, KafkaBatch batch, String table) {
        Endpoint consumer = batch.consumer().orElse(null);
        if (consumer == null) {
            return () -> {};
        }
        KafkaOptions.requireSafe(consumer);
        if (exchange.getProperty(ExchangePropertyKey.CORRELATION_ID) != null) {
            throw new IllegalArgumentException(
                    "A Kafka batch must be loaded in its consumer's own exchange, and this is a copy, as seda, wireTap and multicast make");
        }
        KafkaProgress progress = exchange.getProperty(PROPERTY) instanceof KafkaProgress begun
                ? begun
                : attachedTo(exchange, batch, table);
        progress.isLoaded = false;
        if (!progress.table.equals(table)) {
            // Moving the group's offset past a record that stops one table would take records from the other.
            throw new IllegalArgumentException("A Kafka batch is loaded into one table. Give " + Text.quote(table)
                    + " a consumer with a groupId of its own, or fill it with a view");
        }
        if (PAST_A_BATCH.contains(progress.client)) {
            throw new IllegalArgumentException(
                    "An error handler has hidden a failed Kafka batch from its consumer, which has gone past it. Nothing more is loaded or committed, so nothing is lost. Let such failures reach the consumer, and start its route again");
        }
        return () -> progress.isLoaded = true;
    }

    private static KafkaProgress attachedTo(Exchange exchange, KafkaBatch batch, String table) {
        KafkaProgress progress = new KafkaProgress(batch, batch.client(), table);
        exchange.setProperty(PROPERTY, progress);
        exchange.getExchangeExtension().addOnCompletion(progress);
        return progress;
    }

    @Override
    public void onComplete(Exchange exchange) {
        if (!isLoaded || ExchangeHelper.isFailureHandled(exchange)) {
            PAST_A_BATCH.add(client);
            return;
        }
        try {
            batch.commit();
        } catch (ReflectiveOperationException | RuntimeException e) {
            LOG.info(
                    "Could not commit the offsets of a loaded batch, as during a rebalance. If it comes again, it is left out: {}",
                    Text.oneLine(e.toString()));
        }
    }

    /** Camel gives up this client, unless its route is suspended. It then goes back only in partitions that have a committed offset. */
    @Override
    public void onFailure(Exchange exchange) {
        try {
            client.getClass().getMethod("seekToBeginning", Collection.class).invoke(client, List.of());
        } catch (ReflectiveOperationException e) {
            LOG.debug("Could not take the consumer back", e);
            PAST_A_BATCH.add(client);
        }
    }

    @Override
    public boolean allowHandover() {
        return false;
    }
}
