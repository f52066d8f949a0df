package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.Arrays;
import java.util.concurrent.Callable;

/** What the slots that past clients left on one {@code queue} name cost. It runs in a small heap of its own. */
public final class OldSlots {
    private static final int CYCLES = 201;
    private static final long RELEASED_VERSION = (2L << 24) - 2;

    private final LocalClickHouse server;
    private final String database;
    private final LockClient client;

    private OldSlots(LocalClickHouse server, String database, LockClient client) {
        this.server = server;
        this.database = database;
        this.client = client;
    }

    public static void main(String[] args) throws Exception {
        try (LocalClickHouse server = LocalClickHouse.start()) {
            String database = server.createDatabase();
            try (LockClient client = LockClient.builder()
                    .serverUrl(server.serverUrl(database))
                    .table("slots")
                    .build()) {
                client.check();
                OldSlots benchmark = new OldSlots(server, database, client);
                benchmark.compareCycles(100_000);
                benchmark.useEveryCall(1_000_000);
            }
        }
    }

    private void compareCycles(int slots) throws InterruptedException {
        leaveSlots("old", slots);
        double[] old = new double[CYCLES];
        double[] fresh = new double[CYCLES];
        // The first pass only warms up.
        for (int i = 0; i < 2 * CYCLES; i++) {
            old[i % CYCLES] = cycleMillis("old");
            fresh[i % CYCLES] = cycleMillis("fresh-" + i);
        }
        System.out.printf(
                "%,d old slots: cycle p50 %.1f ms against %.1f ms on a fresh name, %.2f times%n",
                slots, median(old), median(fresh), median(old) / median(fresh));
    }

    private double cycleMillis(String name) throws InterruptedException {
        long start = System.nanoTime();
        client.acquire(LockRequest.of(name)).close();
        return (System.nanoTime() - start) / 1e6;
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }

    private void useEveryCall(int slots) throws Exception {
        leaveSlots("older", slots);
        System.out.printf(
                "%,d old slots in a heap of %d MB:%n",
                slots, Runtime.getRuntime().maxMemory() >> 20);
        try (Lease lease = timed("acquire", () -> client.acquire(LockRequest.of("older")))) {
            if (timed("status", () -> client.status("older")).holders().size() != 1
                    || timed("list", () -> client.list("*")).size() != 1
                    || !timed("cleanup", () -> client.cleanup("*")).isEmpty()) {
                throw new IllegalStateException("Expected " + lease.id() + " as the only claim");
            }
        }
    }

    private static <T> T timed(String what, Callable<T> call) throws Exception {
        long start = System.nanoTime();
        T result = call.call();
        System.out.printf("  %s took %.0f ms%n", what, (System.nanoTime() - start) / 1e6);
        return result;
    }

    /** As if each slot's client had taken and released the lock once in the last two days. */
    private void leaveSlots(String name, int count) {
        server.query("""
                INSERT INTO %s.slots (state_id, client_id, version, state, lock_id, owner, locked_at, ticket, held_since, token, permits)
                WITH lower(hex(cityHash64(number))) AS client, now64(6) - 60 - number %% 172800 AS at, toUnixTimestamp64Micro(at) AS micros
                SELECT '%s', concat(client, '.0.0'), %d, 'released', concat(client, '-1'), concat(toString(number), '@host'), at, micros, micros, micros, 1
                FROM numbers(%d)""".formatted(database, name, RELEASED_VERSION, count));
    }
}
