package io.github.clickhouselock.faults;

import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.DefaultExchange;

/** Offers keys to the idempotent repository as Camel does. The clock names them, so all workers want the same ones. */
final class KeyWorkload {
    static final String PREFIX = "key-";
    static final Duration RETENTION = Duration.ofDays(1);
    private static final long NEW_KEY_EVERY = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int RECENT_KEYS = 16;
    private static final int PAUSE_MILLIS = 150;

    private final CamelContext context;
    private final Journal journal;
    private final IdempotentRepository repository =
            new ClickHouseIdempotentRepository("clickhouse-lock:inbox?retention=" + RETENTION.toMillis() + "ms&lease="
                    + Workload.LEASE_MILLIS + "ms&timeout=5s");

    KeyWorkload(CamelContext context, Journal journal) throws Exception {
        this.context = context;
        this.journal = journal;
        context.addService(repository);
    }

    void begin(Senders senders) {
        senders.start(random -> {
            // The newest key is raced for. An older one is finished, or was given back or left by a dead worker.
            long age = random.nextBoolean() ? 0 : random.nextInt(RECENT_KEYS);
            int millis = random.nextInt(20) == 0 ? Workload.LEASE_MILLIS / 2 : random.nextInt(100);
            offer(PREFIX + (System.nanoTime() / NEW_KEY_EVERY - age), millis, random.nextInt(10) > 0);
            Senders.pause(random.nextInt(2 * PAUSE_MILLIS));
        });
    }

    /** Works on the key for this long if the repository allows it, and then confirms it or gives it back. */
    void offer(String key, int millis, boolean succeeds) {
        Exchange exchange = new DefaultExchange(context);
        long asked = System.nanoTime();
        journal.key(key, KeyEvent.Step.OFFERED, asked);
        try {
            if (!repository.add(exchange, key)) {
                return;
            }
            journal.key(key, KeyEvent.Step.STARTED, asked);
            Senders.pause(millis);
            if (succeeds) {
                journal.key(key, KeyEvent.Step.WORKED, System.nanoTime());
                repository.confirm(exchange, key);
                journal.key(key, KeyEvent.Step.CONFIRMED, System.nanoTime());
            } else {
                repository.remove(exchange, key);
            }
        } catch (RuntimeException failure) {
            if (!Senders.isPromised(failure)) {
                journal.error(key, failure);
            }
        }
    }
}
