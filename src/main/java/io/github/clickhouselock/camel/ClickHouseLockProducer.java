package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.camel.hold.LockSource;
import io.github.clickhouselock.camel.hold.ProducerOperations;
import io.github.clickhouselock.camel.hold.RouteHooks;
import java.util.List;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.InvalidPayloadException;
import org.apache.camel.Message;
import org.apache.camel.support.DefaultAsyncProducer;
import org.jspecify.annotations.Nullable;

/** Runs the endpoint's operation. */
final class ClickHouseLockProducer extends DefaultAsyncProducer {
    private final EndpointOptions options;
    private final ProducerOperations holds;
    private final ClickHouseLockComponent component;

    ClickHouseLockProducer(ClickHouseLockEndpoint endpoint, EndpointOptions options) {
        super(endpoint);
        this.options = options;
        component = endpoint.getComponent();
        options.requireNoRetention();
        holds = new ProducerOperations(options.terms, RouteHooks.install(endpoint.getCamelContext()));
    }

    @Override
    protected void doStart() throws Exception {
        LockSource source = options.terms.source();
        source.checkOnce();
        if (options.usesState()) {
            source.checkAtStart(source.client().internals()::checkStateTable);
        }
        super.doStart();
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        if (options.operation == EndpointOptions.Operation.ACQUIRE) {
            return holds.acquire(exchange, callback);
        }
        try {
            List<String> names = options.requestsFor(exchange).stream()
                    .map(LockRequest::name)
                    .toList();
            String name = names.get(0);
            LockClient client = options.terms.source().client();
            switch (options.operation) {
                case RELEASE -> holds.release(exchange, names, options.lockIdFor(exchange));
                case RENEW -> names.forEach(each -> holds.renew(exchange, each, options.lockIdFor(exchange)));
                case READ_STATE -> exchange.getMessage().setBody(holds.readState(exchange, name));
                case WRITE_STATE -> holds.writeState(exchange, name, bodyAsText(exchange.getMessage()));
                case STATUS -> exchange.getMessage().setBody(client.status(name));
                case LIST -> exchange.getMessage().setBody(client.list(name));
                case CLEANUP -> {
                    exchange.getMessage().setBody(client.cleanup(name));
                    component.cleanUpLoads(name);
                }
                case FORCE_RELEASE -> client.forceRelease(name);
                case ACQUIRE, LOAD -> throw new AssertionError();
            }
        } catch (RuntimeException | InvalidPayloadException e) {
            exchange.setException(e);
        }
        callback.done(true);
        return true;
    }

    // A body that cannot be read as text must not pass for null, which would remove the state.
    private static @Nullable String bodyAsText(Message message) throws InvalidPayloadException {
        return message.getBody() == null ? null : message.getMandatoryBody(String.class);
    }
}
