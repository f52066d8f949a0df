package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LeaseGroup;
import io.github.clickhouselock.LockLostException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.camel.Exchange;
import org.jspecify.annotations.Nullable;

/** The one lock, or the several, that a step took. They are held, lost and released together. */
record TakenLeases(List<Lease> leases, @Nullable LeaseGroup group) {
    static TakenLeases of(AutoCloseable granted) {
        return granted instanceof LeaseGroup group
                ? new TakenLeases(group.leases(), group)
                : new TakenLeases(List.of((Lease) granted), null);
    }

    String id() {
        return leases.get(0).id();
    }

    String name() {
        return group == null
                ? leases.get(0).name()
                : leases.stream().map(Lease::name).collect(Collectors.joining(","));
    }

    Optional<Lease> named(String name) {
        return leases.stream().filter(lease -> lease.name().equals(name)).findFirst();
    }

    boolean isValid() {
        return group == null ? leases.get(0).isValid() : group.isValid();
    }

    Optional<LockLostException> loss() {
        return leases.stream().flatMap(lease -> lease.loss().stream()).findFirst();
    }

    /** A failure that a handler has dealt with, as by setting the message aside, still counts. */
    void noteOutcomeOf(Exchange exchange) {
        if (exchange.isFailed() || exchange.isRollbackOnly() || ErrorHandling.isOver(exchange)) {
            leases.forEach(Lease::markFailed);
        }
    }

    void renew() {
        leases.forEach(Lease::renew);
    }

    void close() {
        if (group == null) {
            leases.get(0).close();
        } else {
            group.close();
        }
    }

    CompletableFuture<Void> closeAsync() {
        return group == null ? leases.get(0).closeAsync() : group.closeAsync();
    }
}
