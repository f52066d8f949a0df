package io.github.clickhouselock.camel;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.spi.AggregationRepository;
import org.apache.camel.support.DefaultExchange;
import org.apache.camel.support.DefaultExchangeHolder;
import org.springframework.util.SerializationUtils;

/** Keeps exchanges as the persistent repositories do: marshalled with their properties, through Java serialisation. */
final class SerialisingRepository implements AggregationRepository {
    private final Map<String, DefaultExchangeHolder> stored = new ConcurrentHashMap<>();

    @Override
    public Exchange add(CamelContext context, String key, Exchange exchange) {
        DefaultExchangeHolder copy = SerializationUtils.clone(DefaultExchangeHolder.marshal(exchange, true, true));
        return restore(context, stored.put(key, copy));
    }

    @Override
    public Exchange get(CamelContext context, String key) {
        return restore(context, stored.get(key));
    }

    @Override
    public void remove(CamelContext context, String key, Exchange exchange) {
        stored.remove(key);
    }

    @Override
    public void confirm(CamelContext context, String exchangeId) {}

    @Override
    public Set<String> getKeys() {
        return stored.keySet();
    }

    private static Exchange restore(CamelContext context, DefaultExchangeHolder holder) {
        if (holder == null) {
            return null;
        }
        Exchange exchange = new DefaultExchange(context);
        DefaultExchangeHolder.unmarshal(exchange, holder);
        return exchange;
    }
}
