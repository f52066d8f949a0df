package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.internal.HoldIds;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.camel.Exchange;
import org.apache.camel.Message;

/** Writes the headers that describe a hold, and keeps them true. The public constants repeat these names. */
public final class HoldHeaders {
    public static final String ACQUIRED = "CamelClickHouseLockAcquired";
    public static final String NAME = "CamelClickHouseLockName";
    public static final String ID = "CamelClickHouseLockId";
    public static final String TOKEN = "CamelClickHouseLockToken";
    public static final String ABANDONED = "CamelClickHouseLockAbandoned";
    public static final String GUARD = "CamelClickHouseLockGuard";

    public static final String TOKENS = "CamelClickHouseLockTokens";
    public static final String GUARDS = "CamelClickHouseLockGuards";

    private HoldHeaders() {}

    static void acquired(Message message, ExchangeHold hold) {
        acquired(message, hold, hold.locks.leases(), hold.terms.isGroup());
    }

    /** For those of the hold's locks that a step asked for. */
    static void acquired(Message message, ExchangeHold hold, List<Lease> leases, boolean isGroup) {
        Lease first = leases.get(0);
        notAcquired(
                message,
                leases.size() == 1
                        ? first.name()
                        : leases.stream().map(Lease::name).collect(Collectors.joining(",")));
        message.setHeader(ACQUIRED, true);
        message.setHeader(ID, hold.locks.id());
        message.setHeader(ABANDONED, leases.stream().anyMatch(Lease::abandoned));
        if (first.token().isEmpty()) {
            return;
        }
        message.setHeader(GUARD, new GuardText(leases));
        // The tokens of different names are not ordered, so none of them can stand for the others.
        if (leases.size() == 1) {
            message.setHeader(TOKEN, first.token().getAsLong());
        }
        if (isGroup) {
            message.setHeader(TOKENS, byName(leases, lease -> lease.token().getAsLong()));
            message.setHeader(GUARDS, byName(leases, lease -> new GuardText(List.of(lease))));
        }
    }

    private static <T> Map<String, T> byName(List<Lease> leases, Function<Lease, T> value) {
        Map<String, T> values = new LinkedHashMap<>();
        leases.forEach(lease -> values.put(lease.name(), value.apply(lease)));
        return Collections.unmodifiableMap(values);
    }

    static void notAcquired(Message message, String name) {
        List.of(ID, TOKEN, GUARD, ABANDONED, TOKENS, GUARDS).forEach(message::removeHeader);
        message.setHeader(ACQUIRED, false);
        message.setHeader(NAME, name);
    }

    static boolean claimLock(Exchange exchange) {
        Message message = exchange.getMessage();
        return message.hasHeaders() && Boolean.TRUE.equals(message.getHeader(ACQUIRED));
    }

    /** A redelivery restores the message as it was before the lock, so the header may be missing. */
    static void lost(Exchange exchange, ExchangeHold hold) {
        exchange.getMessage().setHeader(ACQUIRED, false);
        exchange.getMessage().getHeaders().putIfAbsent(NAME, hold.locks.name());
    }

    static void lost(Exchange exchange) {
        if (claimLock(exchange)) {
            exchange.getMessage().setHeader(ACQUIRED, false);
        }
    }

    /** Corrects headers that have outlasted their hold, as in a copy or in the parent of one. */
    static void correct(Exchange exchange, Lineage lineage, HoldRegistry holds) {
        if (!claimLock(exchange)) {
            return;
        }
        String id = String.valueOf(exchange.getMessage().getHeader(ID));
        // An exchange keeps the record of its own turn, which is how a route tells it from a skipped one.
        boolean stands = holds.withId(id)
                .map(hold -> hold.locks.isValid())
                .orElse(id.equals(lineage.lastTaken()) || HoldIds.isDetachable(id));
        if (!stands) {
            holds.around(exchange, lineage).stream()
                    .map(Lineage.Tie::hold)
                    .filter(hold -> hold.locks.isValid())
                    .reduce((outer, inner) -> inner)
                    .ifPresentOrElse(hold -> acquired(exchange.getMessage(), hold), () -> lost(exchange));
        }
    }
}
