package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.internal.HoldIds;
import java.util.List;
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

    private HoldHeaders() {}

    static void acquired(Message message, RouteHold hold) {
        Lease lease = hold.lease;
        notAcquired(message, lease.name());
        message.setHeader(ACQUIRED, true);
        message.setHeader(ID, lease.id());
        message.setHeader(ABANDONED, lease.abandoned());
        lease.token().ifPresent(token -> {
            message.setHeader(TOKEN, token);
            message.setHeader(GUARD, new GuardText(lease));
        });
    }

    static void notAcquired(Message message, String name) {
        List.of(ID, TOKEN, GUARD, ABANDONED).forEach(message::removeHeader);
        message.setHeader(ACQUIRED, false);
        message.setHeader(NAME, name);
    }

    static boolean claimLock(Exchange exchange) {
        Message message = exchange.getMessage();
        return message.hasHeaders() && Boolean.TRUE.equals(message.getHeader(ACQUIRED));
    }

    /** A redelivery restores the message as it was before the lock, so the header may be missing. */
    static void lost(Exchange exchange, RouteHold hold) {
        exchange.getMessage().setHeader(ACQUIRED, false);
        exchange.getMessage().getHeaders().putIfAbsent(NAME, hold.lease.name());
    }

    static void lost(Exchange exchange) {
        if (claimLock(exchange)) {
            exchange.getMessage().setHeader(ACQUIRED, false);
        }
    }

    /** Corrects headers that have outlasted their hold, as in a copy or in the parent of one. */
    static void correct(Exchange exchange, Lineage lineage, RouteHolds holds) {
        if (!claimLock(exchange)) {
            return;
        }
        String id = String.valueOf(exchange.getMessage().getHeader(ID));
        // An exchange keeps the record of its own turn, which is how a route tells it from a skipped one.
        boolean stands = holds.withId(id)
                .map(hold -> hold.lease.isValid())
                .orElse(id.equals(lineage.lastTaken()) || HoldIds.isDetachable(id));
        if (!stands) {
            holds.around(exchange, lineage).stream()
                    .map(Lineage.Tie::hold)
                    .filter(hold -> hold.lease.isValid())
                    .reduce((outer, inner) -> inner)
                    .ifPresentOrElse(hold -> acquired(exchange.getMessage(), hold), () -> lost(exchange));
        }
    }
}
