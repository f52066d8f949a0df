package io.github.clickhouselock.examples.migrations;

import io.github.clickhouselock.LockClient;
import org.flywaydb.core.Flyway;

/** One JVM of the application. It says when it is ready, and migrates when it is told to. */
public final class Node {
    private Node() {}

    public static void main(String[] args) throws Exception {
        Flyway flyway = Flyway.configure()
                .dataSource(System.getenv("JDBC_URL"), System.getenv("JDBC_USER"), System.getenv("JDBC_PASSWORD"))
                .load();
        // Loads the driver now, so that the nodes then start within moments of each other.
        flyway.info();
        System.out.println("ready");
        if (System.in.read() < 0) {
            return;
        }
        String lockUrl = System.getenv("LOCK_URL");
        if (lockUrl == null) {
            System.out.println(flyway.migrate().migrationsExecuted);
            return;
        }
        try (LockClient locks = LockClient.builder().serverUrl(lockUrl).build()) {
            System.out.println(Migrations.migrateOnce(flyway, locks));
        }
    }
}
