package io.github.clickhouselock.examples.migrations;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import java.time.Duration;
import org.flywaydb.core.Flyway;

/** The part to copy. Flyway takes no lock of its own on ClickHouse. */
final class Migrations {
    private Migrations() {}

    /** {@code locks} must use another database than Flyway, which refuses to start on one that has tables. */
    static int migrateOnce(Flyway flyway, LockClient locks) throws InterruptedException {
        LockRequest request =
                LockRequest.of("migrations").withTimeout(Duration.ofMinutes(10)).withLease(Duration.ofMinutes(1));
        try (Lease lease = locks.acquire(request)) {
            if (lease.abandoned()) {
                System.err.println("The last node to migrate died, so one migration may be half applied");
            }
            return flyway.migrate().migrationsExecuted;
        }
    }
}
