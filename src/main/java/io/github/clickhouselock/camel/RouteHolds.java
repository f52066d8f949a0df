package io.github.clickhouselock.camel;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.camel.Exchange;

/**
 * The holds of one Camel context. Ownership lives here, by exchange id, because Camel copies properties and users
 * remove them. A property only lists the ids of holds, so that a copy can find its parent's.
 */
final class RouteHolds {
    private static final String LINEAGE = "CamelClickHouseLockLineage";

    private final Map<String, List<RouteHold>> byExchange = new ConcurrentHashMap<>();
    private final Map<String, RouteHold> byId = new ConcurrentHashMap<>();

    boolean isEmpty() {
        return byId.isEmpty();
    }

    void add(Exchange exchange, RouteHold hold) {
        byId.put(hold.lease.id(), hold);
        byExchange.merge(
                hold.exchangeId,
                List.of(hold),
                (old, added) -> Stream.concat(old.stream(), added.stream()).toList());
        exchange.setProperty(
                LINEAGE, around(exchange).stream().map(each -> each.lease.id()).collect(Collectors.joining(" ")));
    }

    void remove(RouteHold hold) {
        byId.remove(hold.lease.id());
        byExchange.computeIfPresent(hold.exchangeId, (id, holds) -> {
            List<RouteHold> rest =
                    holds.stream().filter(each -> !each.equals(hold)).toList();
            return rest.isEmpty() ? null : rest;
        });
    }

    Optional<RouteHold> withId(String id) {
        return Optional.ofNullable(byId.get(id));
    }

    /** The open holds of this exchange and of those it was copied from, outermost first. */
    List<RouteHold> around(Exchange exchange) {
        List<RouteHold> own = byExchange.getOrDefault(exchange.getExchangeId(), List.of());
        if (!(exchange.getProperty(LINEAGE) instanceof String lineage)
                || (own.size() == 1 && own.get(0).lease.id().equals(lineage))) {
            return own;
        }
        return Stream.concat(Arrays.stream(lineage.split(" ", -1)).flatMap(id -> withId(id).stream()), own.stream())
                .distinct()
                .toList();
    }

    /** The innermost hold on a lock that this exchange or a parent of it has. */
    Optional<RouteHold> find(Exchange exchange, ClickHouseLockComponent component, String name) {
        return around(exchange).stream()
                .filter(hold -> hold.isOn(component, name))
                .reduce((outer, inner) -> inner);
    }
}
