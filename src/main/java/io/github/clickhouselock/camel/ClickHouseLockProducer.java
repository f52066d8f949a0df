package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.camel.hold.ProducerHolds;
import io.github.clickhouselock.camel.hold.RouteHooks;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.support.DefaultAsyncProducer;

/** Runs the endpoint's operation. */
final class ClickHouseLockProducer extends DefaultAsyncProducer {
    private final EndpointOptions options;
    private final ProducerHolds holds;

    ClickHouseLockProducer(ClickHouseLockEndpoint endpoint, EndpointOptions options) {
        super(endpoint);
        this.options = options;
        holds = new ProducerHolds(options.terms, RouteHooks.install(endpoint.getCamelContext()));
    }

    @Override
    protected void doStart() throws Exception {
        options.terms.source().checkOnce();
        super.doStart();
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        if (options.operation == EndpointOptions.Operation.ACQUIRE) {
            return holds.acquire(exchange, callback);
        }
        try {
            String name = options.requestFor(exchange).name();
            LockClient client = options.terms.source().client();
            switch (options.operation) {
                case RELEASE -> holds.release(exchange, name, options.lockIdFor(exchange));
                case RENEW -> holds.renew(exchange, name, options.lockIdFor(exchange));
                case STATUS -> exchange.getMessage().setBody(client.status(name));
                case LIST -> exchange.getMessage().setBody(client.list(name));
                case CLEANUP -> exchange.getMessage().setBody(client.cleanup(name));
                case FORCE_RELEASE -> client.forceRelease(name);
                case ACQUIRE -> throw new AssertionError();
            }
        } catch (RuntimeException e) {
            exchange.setException(e);
        }
        callback.done(true);
        return true;
    }
}
