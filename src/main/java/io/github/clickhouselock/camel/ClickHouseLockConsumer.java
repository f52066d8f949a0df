package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.camel.hold.LockSource;
import java.util.List;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.support.ScheduledPollConsumer;

/** Emits one exchange for each stale lock that it reaps, and finishes or drops the loads of dead nodes. */
final class ClickHouseLockConsumer extends ScheduledPollConsumer {
    private final LockSource source;
    private final ClickHouseLockComponent component;
    private final String name;

    ClickHouseLockConsumer(ClickHouseLockEndpoint endpoint, Processor processor, EndpointOptions options) {
        super(endpoint, processor);
        options.requireNoProducerOptions("The clickhouse-lock consumer", false);
        source = options.terms.source();
        name = endpoint.getName();
        component = endpoint.getComponent();
    }

    @Override
    protected void doStart() throws Exception {
        source.checkOnce();
        super.doStart();
        // Otherwise its health is DOWN until the first poll, which may be a long way off.
        forceConsumerAsReady();
    }

    @Override
    protected int poll() {
        List<LockInfo> reaped = source.client().cleanup(name);
        reaped.forEach(this::emit);
        component.cleanUpLoads(name);
        return reaped.size();
    }

    // They are all marked as reported by now, so one failure must not drop the rest.
    private void emit(LockInfo stale) {
        Exchange exchange = createExchange(false);
        try {
            exchange.getMessage().setBody(stale);
            ClickHouseLockHeaders.reaped(exchange.getMessage(), stale);
            getProcessor().process(exchange);
        } catch (Exception e) {
            exchange.setException(e);
        }
        if (exchange.getException() != null) {
            getExceptionHandler().handleException("Could not report a stale lock", exchange, exchange.getException());
        }
        releaseExchange(exchange, false);
    }
}
