package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * A set of guards of one lock, and the SQL that finds them in a statement's text.
 *
 * @param belowToken it also has the guard of every holder with a lower token than this
 */
record Guards(TableName lockTable, String name, List<String> claimIds, long belowToken) {
    private static final int LOCK_DIGITS = 24;
    private static final int CLAIMS_PER_STATEMENT = 200;
    /** How {@link Guard#NEVER} begins, also as the server prints it. */
    private static final String NEVER = "ifNull((SELECT 0 SETTINGS";

    static Guards none(TableName table, String name) {
        return new Guards(table, name, List.of(), 0);
    }

    /** Tells this lock from every other, whatever its table. */
    private String lock() {
        return Text.sha256(lockTable.sql() + name).substring(0, LOCK_DIGITS);
    }

    Guards withClaims(List<String> ids) {
        return new Guards(lockTable, name, ids, belowToken);
    }

    Guards withTokensBelow(long token) {
        return new Guards(lockTable, name, claimIds, token);
    }

    /** Adds the lock and the token, by which a later holder knows this guard when its claim is long forgotten. */
    String label(String guard, long token) {
        return "(" + guard + " AND '" + lock() + ":" + token + "' != '')";
    }

    /** Runs a job on parts that each fit in a statement. */
    CompletableFuture<Void> inParts(Function<Guards, CompletableFuture<?>> job) {
        int size = claimIds.size();
        return job.apply(withClaims(claimIds.subList(0, Math.min(size, CLAIMS_PER_STATEMENT))))
                .thenCompose(done -> size <= CLAIMS_PER_STATEMENT
                        ? completedFuture(null)
                        : withClaims(claimIds.subList(CLAIMS_PER_STATEMENT, size))
                                .inParts(job));
    }

    /** Whether the column has the guard of one of the claims. */
    String ofClaimsIn(String column) {
        return "(" + contains(column, Guard.MESSAGE) + " AND (" + anyClaim(column) + "))";
    }

    /** Whether it has any guard of the set, or the one that is never true. */
    String anyIn(String column) {
        return "(" + contains(column, Guard.MESSAGE) + " AND (" + anyClaim(column) + " OR " + contains(column, NEVER)
                + " OR arrayExists(t -> toInt64OrZero(t) < " + belowToken + ", extractAll(" + column + ", "
                + Sql.hex("'" + lock() + ":([0-9]+)'") + "))))";
    }

    /** Whether the column has a guard of any lock. */
    static String anyGuardIn(String column) {
        return contains(column, Guard.MESSAGE);
    }

    /** True of every guarded statement of which {@link #anyIn} is. */
    boolean mayBeIn(String statement) {
        return statement.contains(NEVER)
                || (belowToken > 0 && statement.contains(lock()))
                || claimIds.stream().anyMatch(id -> statement.contains(Sql.literal(Guard.firstId(id))));
    }

    private String anyClaim(String column) {
        return claimIds.isEmpty()
                ? "0"
                : claimIds.stream()
                        .map(id -> contains(column, Sql.literal(Guard.firstId(id))))
                        .collect(Collectors.joining(" OR "));
    }

    // In hex, or the statement that looks for a guard would find itself.
    private static String contains(String column, String text) {
        return "position(" + column + ", " + Sql.hex(text) + ") > 0";
    }
}
