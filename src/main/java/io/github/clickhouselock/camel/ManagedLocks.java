package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.store.Text;
import java.util.List;
import org.apache.camel.api.management.ManagedAttribute;
import org.apache.camel.api.management.ManagedOperation;
import org.apache.camel.api.management.ManagedResource;
import org.apache.camel.support.service.ServiceSupport;

/** Internal. One component's locks in JMX. */
@ManagedResource(description = "The locks in one ClickHouse table")
public final class ManagedLocks extends ServiceSupport {
    private final ClickHouseLockComponent component;

    ManagedLocks(ClickHouseLockComponent component) {
        this.component = component;
    }

    @ManagedAttribute(description = "The lock table")
    public String getTable() {
        return component.getTable();
    }

    @ManagedOperation(description = "Holders and waiters of a name and its keys, or of all locks for *")
    public String[] list(String name) {
        return lines(component.client().list(name));
    }

    @ManagedOperation(description = "Breaks the lock with this full name, and returns its holders")
    public String[] forceRelease(String name) {
        return lines(component.client().forceRelease(name));
    }

    static String[] lines(List<LockInfo> claims) {
        return claims.stream()
                .map(claim -> Text.quote(claim.name()) + " " + claim.state() + " by " + Text.oneLine(claim.owner())
                        + " since " + claim.since() + ", expires " + claim.expiresAt())
                .toArray(String[]::new);
    }
}
