package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.internal.Text;
import java.util.List;
import java.util.function.Supplier;
import org.apache.camel.api.management.ManagedAttribute;
import org.apache.camel.api.management.ManagedOperation;
import org.apache.camel.api.management.ManagedResource;
import org.apache.camel.support.service.ServiceSupport;

/**
 * Internal. One component's locks in JMX.
 *
 * @hidden
 */
@ManagedResource(description = "The locks in one ClickHouse table")
public final class ManagedLocks extends ServiceSupport {
    private final String table;
    private final Supplier<LockClient> client;

    ManagedLocks(String table, Supplier<LockClient> client) {
        this.table = table;
        this.client = client;
    }

    @ManagedAttribute(description = "The lock table")
    public String getTable() {
        return table;
    }

    @ManagedOperation(description = "Holders and waiters of a name and its keys, or of all locks for *")
    public String[] list(String name) {
        return lines(client.get().list(name));
    }

    @ManagedOperation(description = "Breaks the lock with this full name, and returns its holders")
    public String[] forceRelease(String name) {
        return lines(client.get().forceRelease(name));
    }

    static String[] lines(List<LockInfo> claims) {
        return claims.stream()
                .map(claim -> Text.quote(claim.name()) + " " + claim.state() + " by " + Text.oneLine(claim.owner())
                        + " since " + claim.since() + ", expires " + claim.expiresAt())
                .toArray(String[]::new);
    }
}
