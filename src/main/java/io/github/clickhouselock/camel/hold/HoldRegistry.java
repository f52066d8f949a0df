package io.github.clickhouselock.camel.hold;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.support.LRUCacheFactory;

/** The open holds of one Camel context, by their owner's exchange id, which no step can copy or remove. */
final class HoldRegistry {
    private static final int REMEMBERED_LOSSES = 1000;

    private final Map<String, ExchangeHold> recentlyLost = LRUCacheFactory.newLRUCache(16, REMEMBERED_LOSSES, false);
    private final Map<String, List<ExchangeHold>> byExchange = new ConcurrentHashMap<>();
    private final Map<String, ExchangeHold> byId = new ConcurrentHashMap<>();

    void add(Exchange exchange, ExchangeHold hold) {
        byId.put(hold.locks.id(), hold);
        byExchange.merge(
                hold.exchangeId,
                List.of(hold),
                (old, added) -> Stream.concat(old.stream(), added.stream()).toList());
        Lineage.store(exchange, Lineage.of(exchange).having(hold));
    }

    void remove(ExchangeHold hold) {
        if (hold.locks.loss().isPresent()) {
            recentlyLost.put(hold.locks.id(), hold);
        }
        byId.remove(hold.locks.id());
        byExchange.computeIfPresent(hold.exchangeId, (id, holds) -> {
            List<ExchangeHold> rest =
                    holds.stream().filter(each -> !each.equals(hold)).toList();
            return rest.isEmpty() ? null : rest;
        });
    }

    /** Forgets the hold, and releases it on the calling thread. */
    void end(ExchangeHold hold) {
        remove(hold);
        hold.close();
    }

    Optional<ExchangeHold> withId(String id) {
        return Optional.ofNullable(byId.get(id));
    }

    /** For an exchange that was stored and rebuilt, and has only its headers left to show where it came from. */
    Optional<ExchangeHold> namedByHeader(Exchange exchange) {
        String id = String.valueOf(exchange.getMessage().getHeader(HoldHeaders.ID));
        return withId(id).or(() -> Optional.ofNullable(recentlyLost.get(id)));
    }

    boolean isHeld(LockSource source, String name) {
        return byId.values().stream().anyMatch(hold -> hold.isOn(source, name));
    }

    List<ExchangeHold> ownedBy(Exchange exchange) {
        return byExchange.isEmpty() ? List.of() : ownedBy(exchange.getExchangeId());
    }

    List<ExchangeHold> ownedBy(String exchangeId) {
        return byExchange.getOrDefault(exchangeId, List.of());
    }

    /** The holds of the exchange's ancestors and its own, outermost first. */
    List<Lineage.Tie> around(Exchange exchange, Lineage lineage) {
        List<Lineage.Tie> ties = new ArrayList<>(lineage.inherited());
        ownedBy(exchange).forEach(hold -> ties.add(new Lineage.Tie(hold, Role.OWNER)));
        return ties;
    }

    /** The innermost open hold on a lock that this exchange or an ancestor has. */
    Optional<ExchangeHold> find(Exchange exchange, LockSource source, String name) {
        return around(exchange, Lineage.of(exchange)).stream()
                .map(Lineage.Tie::hold)
                .filter(hold -> hold.isOn(source, name) && byId.containsKey(hold.locks.id()))
                .reduce((outer, inner) -> inner);
    }
}
