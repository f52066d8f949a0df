package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A server may read from a Keeper follower that lags. This makes it prove that it has seen certain grants. */
final class LagCheck {
    private LagCheck() {}

    /** A further column, worked out before the rows are read. {@code tokens} has a grant's token by lock name. */
    static String check(TableName lockTable, Map<String, Long> tokens) {
        Map<Integer, Long> revisions = new TreeMap<>();
        tokens.forEach((name, token) -> revisions.merge(Bucket.of(name), token / GrantedClaim.TOKEN_ROOM, Math::max));
        if (revisions.isEmpty()) {
            return "";
        }
        String buckets = list(revisions.keySet());
        return ", (SELECT throwIf(countIf(revision >= arrayElement([" + list(revisions.values()) + "], indexOf(["
                + buckets
                + "], bucket))) < " + revisions.size() + ", 'clickhouse-lock: this server lags behind Keeper') FROM "
                + lockTable.sql() + " WHERE bucket IN (" + buckets + "))";
    }

    static String list(Collection<? extends Number> numbers) {
        return numbers.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
}
