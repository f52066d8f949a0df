package io.github.clickhouselock;

import io.github.clickhouselock.internal.Text;
import java.util.List;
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
}
