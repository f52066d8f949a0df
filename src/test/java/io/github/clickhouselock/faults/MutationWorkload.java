package io.github.clickhouselock.faults;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.faults.MutationEvent.Step;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;

/**
 * Sends guarded mutations that each add their holder's token to a list, and looks for those of earlier holders. The
 * fence reaches only the servers that a client lists, so this has a client of its own for the server with the table.
 */
final class MutationWorkload {
    private static final String LOCK = "mutations";
    private static final int PAUSE_MILLIS = 600;
    private static final int STALE_EVERY = 4;
    private static final int STATEMENT_MILLIS = 10_000;

    private final LockClient client;
    private final String serverUrl;
    private final String table;
    private final Journal journal;

    /** Faults hit the client's link, and not the statements to {@code serverUrl}, whose answers are the evidence. */
    MutationWorkload(LockClient client, String serverUrl, String database, Journal journal) {
        this.client = client;
        this.serverUrl = serverUrl;
        this.journal = journal;
        table = database + "_mutated.ledger";
    }

    /** In a database of its own, which the faults on the lock's tables leave alone. */
    static void createTable(LocalClickHouse server, String database) {
        server.query("CREATE DATABASE " + database + "_mutated");
        server.query("CREATE TABLE " + database
                + "_mutated.ledger ENGINE = MergeTree ORDER BY () AS SELECT [toInt64(0)] AS tokens");
    }

    void begin(Senders senders) {
        senders.start(random -> {
            try {
                hold(random);
            } catch (InterruptedException | RuntimeException failure) {
                if (!Senders.isPromised(failure)) {
                    journal.error(LOCK, failure);
                }
            }
            Senders.pause(random.nextInt(2 * PAUSE_MILLIS));
        });
    }

    private void hold(SplittableRandom random) throws InterruptedException {
        long asked = System.nanoTime();
        Lease lease = client.acquire(LockRequest.of(LOCK)
                .withLease(Duration.ofMillis(Workload.LEASE_MILLIS))
                .withTimeout(Duration.ofSeconds(5)));
        long token = lease.token().orElseThrow();
        Optional<List<Long>> before = applied();
        boolean accepted;
        boolean orderly;
        try {
            tokens(
                            "SELECT extract(command, '(\\\\d{15,})') FROM system.mutations WHERE table = 'ledger' AND NOT is_done")
                    .orElse(List.of())
                    .forEach(other -> journal.mutation(new MutationEvent(Step.UNFINISHED, token, other, asked)));
            accepted = mutate(lease, random);
        } finally {
            orderly = closes(lease);
        }
        boolean promised = accepted && orderly;
        applied().ifPresent(after -> {
            if (promised) {
                note(after.contains(token) ? Step.APPLIED : Step.NOT_APPLIED, token, token);
            }
            before.ifPresent(known -> after.stream()
                    .filter(other -> other < token && !known.contains(other))
                    .forEach(other -> note(Step.APPLIED_LATE, token, other)));
        });
    }

    /** Says whether it was accepted. Some holders are forced out just before they send it, and some just after. */
    private boolean mutate(Lease lease, SplittableRandom random) {
        long token = lease.token().orElseThrow();
        String guard = lease.guard();
        int fate = random.nextInt(2 * STALE_EVERY);
        if (fate == 0) {
            client.forceRelease(LOCK);
        }
        if (!PlainStatement.send(
                serverUrl,
                "ALTER TABLE " + table + " UPDATE tokens = arrayPushBack(tokens, " + token
                        + ") WHERE sleepEachRow(0.05) = 0 AND " + guard,
                STATEMENT_MILLIS)) {
            return false;
        }
        note(Step.ACCEPTED, token, token);
        // Only a renewal shows a force release.
        lease.renew();
        note(Step.ACCEPTED_IN_TIME, token, token);
        if (fate == 1) {
            client.forceRelease(LOCK);
            Senders.pause(PAUSE_MILLIS);
        }
        return true;
    }

    private static boolean closes(Lease lease) {
        try {
            lease.close();
            return true;
        } catch (LockLostException told) {
            return false;
        }
    }

    private Optional<List<Long>> applied() {
        return tokens("SELECT arrayJoin(tokens) FROM " + table);
    }

    /** Empty while the server is down. */
    private Optional<List<Long>> tokens(String query) {
        return PlainStatement.answer(serverUrl, query, STATEMENT_MILLIS)
                .map(text -> text.lines().map(Long::valueOf).toList());
    }

    private void note(Step step, long observer, long subject) {
        journal.mutation(new MutationEvent(step, observer, subject, System.nanoTime()));
    }
}
