package io.github.clickhouselock;

import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** Several locks that were taken together. If one of them is lost, so are all. */
public final class LeaseGroup implements AutoCloseable {
    private final List<Lease> leases;

    LeaseGroup(List<Lease> leases) {
        this.leases = List.copyOf(leases);
        leases.forEach(lease -> lease.onLost(loss -> loseAllWith(lease)));
    }

    private void loseAllWith(Lease lost) {
        leases.forEach(lease -> lease.loseWith(lost.name()));
    }

    /** One for each lock, sorted by name, with its own token, guard and state. */
    public List<Lease> leases() {
        return leases;
    }

    /** The lease on the lock with this full name. */
    public Lease lease(String name) {
        return leases.stream()
                .filter(lease -> lease.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "This group has no lock " + Text.quote(name) + "; use the full name, such as "
                                + Text.quote(leases.get(0).name())));
    }

    /** True until it is closed or lost. */
    public boolean isValid() {
        return leases.stream().allMatch(Lease::isValid);
    }

    /**
     * Releases all its locks.
     *
     * @throws LockLostException if any was lost before this call
     */
    @Override
    public void close() {
        spreadLoss();
        CompletableFuture.allOf(leases.stream().map(Lease::end).toArray(CompletableFuture<?>[]::new))
                .join();
        leases.forEach(Lease::close);
    }

    /** Like {@link #close}, without blocking. */
    public CompletableFuture<Void> closeAsync() {
        spreadLoss();
        return CompletableFuture.allOf(leases.stream().map(Lease::closeAsync).toArray(CompletableFuture<?>[]::new));
    }

    // Before any callback has run, so that the next holder of each name hears that the work may be half done.
    private void spreadLoss() {
        leases.stream().filter(lease -> lease.loss().isPresent()).findFirst().ifPresent(this::loseAllWith);
    }

    /** The requests of one {@link LockClient#acquireAll}, checked and in the order in which they are taken. */
    record Request(List<LockRequest> requests, Duration timeout) {
        static Request of(Collection<LockRequest> asked, Protocol protocol) {
            Map<String, LockRequest> byName = new TreeMap<>();
            for (LockRequest request : asked) {
                request.validate(protocol);
                LockRequest earlier = byName.putIfAbsent(request.name(), request);
                if (earlier != null && !terms(earlier, protocol).equals(terms(request, protocol))) {
                    throw new IllegalArgumentException("Lock " + Text.quote(request.name())
                            + " is asked for twice, on different terms; ask for it once");
                }
            }
            if (byName.isEmpty() || byName.size() > Limits.MOST_IN_GROUP) {
                throw new IllegalArgumentException(
                        byName.size() + " locks were asked for together; ask for 1 to " + Limits.MOST_IN_GROUP);
            }
            return new Request(
                    List.copyOf(byName.values()),
                    Collections.min(asked.stream().map(LockRequest::timeout).toList()));
        }

        private static AcquireRequest terms(LockRequest request, Protocol protocol) {
            return request.toAcquireRequest("", protocol, Duration.ZERO);
        }
    }
}
