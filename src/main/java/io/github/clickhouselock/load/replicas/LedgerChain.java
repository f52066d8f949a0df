package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Lets a replica prove that it has all of a target's ledger. Each write adds a link to the ledger, which names the link before
 * it, and counts once Keeper has it as the last. A write that Keeper never had is named by no other, so it cannot pass for one.
 */
final class LedgerChain {
    private static final Duration LONGEST_LAG = Duration.ofSeconds(10);
    /** A replica that has been away for long drops its parts and clones another's, so a proof does not last. */
    private static final long PROOF_LASTS = TimeUnit.MINUTES.toNanos(1);

    private static final SecureRandom RANDOM = new SecureRandom();

    private final LoadCatalog catalog;
    private final Map<String, Proof> proofs = new ConcurrentHashMap<>();

    /** A chain's row in Keeper. One that an operator has deleted starts again, and the old links must not count for it. */
    private record End(String key, long length, String link, String firstLink) {
        String name() {
            return key + " " + firstLink;
        }
    }

    private record Proof(long length, long madeAt) {}

    LedgerChain(LoadCatalog catalog) {
        this.catalog = catalog;
    }

    private static String key(TableName target) {
        return "#chain " + TargetNames.qualified(target);
    }

    private String commits() {
        return LoadCatalog.commitsOf(catalog.lockTable()).sql();
    }

    private List<End> ends(String condition) {
        return catalog.server()
                .query(
                        "SELECT key, done, head, runner FROM " + commits() + " WHERE " + condition + " AND "
                                + catalog.isThisServer(),
                        row -> new End(row.getString(1), row.getLong(2), row.getString(3), row.getString(4)));
    }

    private End end(TableName target) {
        return ends("key = " + Sql.literal(key(target))).stream()
                .findFirst()
                .orElse(new End(key(target), 0, "", HexFormat.of().toHexDigits(RANDOM.nextLong())));
    }

    /** Returns once this replica has every write that counts. */
    void awaitWhole(TableName target) {
        awaitWhole(end(target));
    }

    /** The same for every target. */
    void awaitWhole() {
        ends("startsWith(key, " + Sql.literal("#chain ") + ")").forEach(this::awaitWhole);
    }

    private void awaitWhole(End end) {
        Proof known = proofs.get(end.name());
        Proof from = known == null || System.nanoTime() - known.madeAt() > PROOF_LASTS
                ? new Proof(0, System.nanoTime())
                : known;
        if (from.length() >= end.length()) {
            return;
        }
        String links =
                "FROM " + catalog.ledger().name().sql() + " WHERE target = " + Sql.literal(end.name()) + " AND id > "
                        + Sql.literal(place(from.length() + 1)) + " AND id < " + Sql.literal(place(end.length() + 1));
        String count = "SELECT toInt64(uniqExact(digest)) " + links + " AND (digest = " + Sql.literal(end.link())
                + " OR digest IN (SELECT reason " + links + ")) AND " + catalog.isThisServer();
        Polling.untilUnlessInterrupted(
                LONGEST_LAG,
                catalog.server().describe() + " has not fetched all of the ledger "
                        + catalog.ledger().name()
                        + ", and so cannot tell what is loaded. Try again, or on another replica; see system.replication_queue. If the replica that has it is gone for good, see the runbook",
                () -> catalog.server().query(count, row -> row.getLong(1)).get(0) == end.length() - from.length());
        proofs.put(end.name(), new Proof(end.length(), from.madeAt()));
    }

    private static String place(long number) {
        return String.format(Locale.ROOT, "%012d", number);
    }

    /** Runs an {@code INSERT} that ends in a condition, and returns once two replicas have its rows, if two are up. */
    void write(TableLock lock, TableName target, String insert) {
        End last = end(target);
        long length = last.length() + 1;
        String link = last.length() == 0 ? last.firstLink() : HexFormat.of().toHexDigits(RANDOM.nextLong());
        String withLink = " UNION ALL SELECT "
                + Stream.of(last.name(), place(length) + " " + link, "link", "", link, last.link())
                        .map(Sql::literal)
                        .collect(Collectors.joining(", "))
                + ", 0, 0, 0, '', now64(6), now64(6)";
        Map<String, String> settings = new HashMap<>(Replicas.quorumIf(
                Replicas.active(catalog, catalog.ledger().name()).hasOthers()));
        // One part, so that no replica has the link without the rows.
        settings.putAll(Map.of("min_insert_block_size_rows", "1000000000", "min_insert_block_size_bytes", "0"));
        lock.guarded(guard -> catalog.server().execute(insert + " AND " + guard + withLink, settings));
        catalog.server()
                .execute(
                        last.length() == 0
                                ? "INSERT INTO " + commits() + " (key, done, head, runner) SELECT "
                                        + Sql.literal(last.key()) + ", 1, " + Sql.literal(link) + ", "
                                        + Sql.literal(link)
                                : "ALTER TABLE " + commits() + " UPDATE done = " + length + " + throwIf(done != "
                                        + last.length()
                                        + ", 'Another node has written the ledger'), head = " + Sql.literal(link)
                                        + " WHERE key = "
                                        + Sql.literal(last.key()));
        proofs.computeIfPresent(
                last.name(),
                (key, proof) -> proof.length() == last.length() ? new Proof(length, proof.madeAt()) : proof);
    }
}
