package org.apache.camel.component.objectstore;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.camel.CamelContext;
import org.apache.camel.Consumer;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.Producer;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.DefaultEndpoint;
import org.apache.camel.support.ScheduledPollConsumer;
import org.apache.camel.support.SynchronizationAdapter;

/**
 * Uses its in-progress repository as Camel's consumers of object stores do. It is in Camel's package because the
 * repository tells Camel's calls from an application's. Its object "broken" can never be downloaded.
 */
public final class ObjectStoreEndpoint extends DefaultEndpoint {
    private final IdempotentRepository inProgress;
    private final Map<String, Integer> tries = new ConcurrentHashMap<>();
    private volatile List<String> objects = List.of("good", "broken");

    public ObjectStoreEndpoint(CamelContext context, IdempotentRepository inProgress) {
        this.inProgress = inProgress;
        setCamelContext(context);
        setEndpointUri("objects:bucket");
    }

    public int tries(String object) {
        return tries.getOrDefault(object, 0);
    }

    public void empty() {
        objects = List.of();
    }

    @Override
    public Producer createProducer() {
        throw new UnsupportedOperationException();
    }

    @Override
    public Consumer createConsumer(Processor processor) {
        var consumer = new ScheduledPollConsumer(this, processor) {
            @Override
            protected int poll() throws Exception {
                // The poll that drops a key has no exchange of its own.
                for (String object : objects) {
                    if (inProgress.add(object)) {
                        tries.merge(object, 1, Integer::sum);
                        if (object.equals("broken")) {
                            throw new IOException("the download failed");
                        }
                        Exchange exchange = createExchange(true);
                        exchange.getExchangeExtension().addOnCompletion(new SynchronizationAdapter() {
                            @Override
                            public void onDone(Exchange done) {
                                inProgress.remove(object);
                            }
                        });
                        getProcessor().process(exchange);
                        return 1;
                    }
                }
                return 0;
            }
        };
        consumer.setInitialDelay(0);
        consumer.setDelay(20);
        return consumer;
    }
}
