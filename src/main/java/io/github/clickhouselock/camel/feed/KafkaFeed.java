package io.github.clickhouselock.camel.feed;

import io.github.clickhouselock.internal.Text;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.support.ExchangeHelper;
import org.apache.camel.support.SynchronizationAdapter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One load step's part in its consumer's progress: offsets are committed once the whole exchange has succeeded, and only then. */
public final class KafkaFeed {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaFeed.class);
    private static final String ENDING = "CamelClickHouseLockKafkaBatch";

    private volatile boolean hasPassedABatch;

    /** A consumer that is started again resumes at its committed offsets. */
    public void reset() {
        hasPassedABatch = false;
    }

    /**
     * Call it before the load, and run the result if that succeeds.
     *
     * @throws IllegalArgumentException if a failure of the load would not bring the batch back
     */
    public Runnable begin(Exchange exchange, KafkaBatch batch) {
        Endpoint consumer = batch.consumer().orElse(null);
        if (consumer == null) {
            return () -> {};
        }
        KafkaOptions.requireSafe(consumer);
        if (exchange.getProperty(ExchangePropertyKey.CORRELATION_ID) != null) {
            throw new IllegalArgumentException(
                    "A Kafka batch must be loaded in its consumer's own exchange, and this is a copy, as seda, wireTap and multicast make. For two tables, use two steps in a row");
        }
        if (hasPassedABatch) {
            throw new IllegalArgumentException(
                    "An error handler has hidden a failed Kafka batch from its consumer, which has gone past it. Nothing more is loaded or committed, so nothing is lost. Let such failures reach the consumer, and start the route again");
        }
        Ending ending = exchange.getProperty(ENDING) instanceof Ending begun ? begun : endingOf(exchange, batch);
        ending.isLoaded.put(this, false);
        return () -> ending.isLoaded.put(this, true);
    }

    private static Ending endingOf(Exchange exchange, KafkaBatch batch) {
        Ending ending = new Ending(batch);
        exchange.setProperty(ENDING, ending);
        exchange.getExchangeExtension().addOnCompletion(ending);
        return ending;
    }

    private static final class Ending extends SynchronizationAdapter {
        final Map<KafkaFeed, Boolean> isLoaded = new ConcurrentHashMap<>();
        private final KafkaBatch batch;

        Ending(KafkaBatch batch) {
            this.batch = batch;
        }

        @Override
        public void onComplete(Exchange exchange) {
            if (isLoaded.containsValue(false) || ExchangeHelper.isFailureHandled(exchange)) {
                isLoaded.keySet().forEach(feed -> feed.hasPassedABatch = true);
                return;
            }
            try {
                batch.commit();
            } catch (NoSuchMethodException | RuntimeException e) {
                LOG.info(
                        "Could not commit the offsets of a loaded batch, as during a rebalance. If it comes again, it is left out: {}",
                        Text.oneLine(e.toString()));
            }
        }

        @Override
        public boolean allowHandover() {
            return false;
        }
    }
}
