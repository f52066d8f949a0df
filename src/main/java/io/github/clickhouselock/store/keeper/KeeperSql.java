package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The statements of the {@code keeper} protocol. */
final class KeeperSql {
    // Without strict mode, two updates of one revision both succeed.
    static final String STRICT = Session.PINNED_FOR_UPDATE + ", keeper_map_strict_mode=1";

    /** Longer claims are compared by their hash, which keeps the statement within its limit. */
    private static final int LONGEST_COMPARED = 2_000;

    private KeeperSql() {}

    static String select(TableName table, List<Integer> buckets) {
        return "SELECT bucket, revision, locks, " + Sql.NOW + " FROM " + table.sql() + " WHERE bucket IN ("
                + LagCheck.list(buckets.stream().distinct().toList()) + ")";
    }

    // Revisions start at the time in milliseconds, so that tokens keep rising even if the table is made anew.
    static String create(TableName table, int bucket) {
        return "INSERT INTO " + table.sql() + STRICT + " VALUES (" + bucket + ", intDiv(" + Sql.NOW + ", 1000), "
                + Sql.literal("0" + Bucket.encode(List.of())) + ")";
    }

    static String update(TableName table, List<BucketUpdate> updates) {
        return "ALTER TABLE " + table.sql() + " UPDATE " + (updates.size() == 1 ? one(updates.get(0)) : many(updates))
                + STRICT;
    }

    // Apart from the general form, because every function makes an update slower.
    private static String one(BucketUpdate update) {
        long revision = update.base().revision();
        String locks = update.needsTime()
                ? "concat(toString(" + Sql.NOW + "), " + Sql.literal(update.encoded()) + ")"
                : Sql.literal("0" + update.encoded());
        String otherClaims = "";
        if (update.believed()) {
            String claims = believedClaims(update);
            otherClaims = claims.length() <= LONGEST_COMPARED
                    ? " OR locks != " + Sql.literal(claims)
                    : " OR SHA256(locks) != unhex('" + Text.sha256(claims) + "')";
        }
        return "locks = " + locks + ", revision = " + (revision + 1) + " + throwIf(revision != " + revision
                + otherClaims + ") WHERE bucket = " + update.number();
    }

    private static String many(List<BucketUpdate> updates) {
        List<BucketUpdate> stamped =
                updates.stream().filter(BucketUpdate::needsTime).toList();
        List<BucketUpdate> believed =
                updates.stream().filter(BucketUpdate::believed).toList();
        String time = stamped.isEmpty() ? "'0'" : "toString(" + Sql.NOW + " * " + isOneOf(stamped) + ")";
        String otherClaims = believed.isEmpty()
                ? ""
                : " OR (" + isOneOf(believed) + " AND SHA256(locks) != unhex("
                        + each(believed, update -> "'" + Text.sha256(believedClaims(update)) + "'", "''") + "))";
        return "locks = concat(" + time + ", " + each(updates, update -> Sql.literal(update.encoded()), "''")
                + "), revision = 1 + revision + throwIf(revision != "
                + each(updates, update -> Long.toString(update.base().revision()), "0") + otherClaims
                + ") WHERE bucket IN (" + numbers(updates) + ")";
    }

    private static String believedClaims(BucketUpdate update) {
        return "0" + Bucket.encode(update.base().items());
    }

    private static String isOneOf(List<BucketUpdate> updates) {
        return "has([" + numbers(updates) + "], bucket)";
    }

    private static String each(List<BucketUpdate> updates, Function<BucketUpdate, String> value, String otherwise) {
        return "transform(bucket, [" + numbers(updates) + "], "
                + updates.stream().map(value).collect(Collectors.joining(",", "[", "]")) + ", " + otherwise + ")";
    }

    static String numbers(List<? extends BucketWrite> writes) {
        return LagCheck.list(writes.stream().map(BucketWrite::number).toList());
    }

    // The later time and the longer lease are kept, so that a statement that was held up cannot shorten a claim.
    static String renew(TableName table, List<BucketWrite.Renewal> renewals) {
        Map<String, Long> leases = new LinkedHashMap<>();
        renewals.stream()
                .flatMap(renewal -> renewal.holders().stream())
                .forEach(claim -> leases.put(BucketClaim.escape(claim.id()) + "," + claim.state(), claim.lease()));
        String lease = "transform(concat(f[2], ',', f[4]), "
                + leases.keySet().stream().map(Sql::literal).collect(Collectors.joining(",", "[", "]")) + ", "
                + leases.values().stream().map(micros -> "'" + micros + "'").collect(Collectors.joining(",", "[", "]"))
                + ", '')";
        String untouched =
                "intDiv(toInt64OrZero(" + lease + "), 1000) < greatest(1, intDiv(toInt64OrZero(f[6]), 1000))";
        String locks = "arrayStringConcat(arrayMap(f -> arrayStringConcat(if(" + untouched
                + ", f, [f[1], f[2], f[3], f[4],"
                + " toString(greatest(" + Sql.NOW + ", toInt64OrZero(f[5]))), " + lease + ", f[7], f[8], f[9]]), ','),"
                + " arrayMap(item -> splitByChar(',', item), splitByChar('|', locks))), '|')";
        return "ALTER TABLE " + table.sql() + " UPDATE locks = " + locks + ", revision = revision + 1 WHERE bucket IN ("
                + numbers(renewals) + ")" + STRICT;
    }

    static String heartbeat(TableName table, List<BucketWrite.Heartbeat> heartbeats) {
        List<String> ids =
                heartbeats.stream().flatMap(each -> each.ids().stream()).toList();
        return "ALTER TABLE " + table.sql() + " UPDATE locks = " + withWaitersStamped("locks", ids)
                + " WHERE bucket IN (" + numbers(heartbeats) + ")" + STRICT;
    }

    /** The row {@code locks}, in which those of these claims that still wait have the server's time. */
    static String withWaitersStamped(String locks, List<String> ids) {
        return "replaceRegexpAll(" + locks + ", '(," + anyOf(ids) + ",[^,|]*,WAITING),[0-9]+', concat("
                + Sql.literal("\\1,") + ", toString(" + Sql.NOW + ")))";
    }

    /** A regular expression for these names or ids as they are stored, which an SQL literal takes as it is. */
    static String anyOf(List<String> texts) {
        return texts.stream()
                .map(text -> BucketClaim.escape(text).replace(".", "[.]").replace("+", "[+]"))
                .collect(Collectors.joining("|", "(?:", ")"));
    }

    static String guard(TableName table, BucketClaim holder) {
        return Guard.requiring("SELECT max(arrayExists(f -> f[2] = " + Sql.literal(BucketClaim.escape(holder.id()))
                + " AND f[4] = 'HELD' AND toInt64OrZero(if(f[5] = '0', splitByChar('|', locks)[1], f[5])) + toInt64OrZero(f[6]) > "
                + Sql.NOW + ", arrayMap(item -> splitByChar(',', item), splitByChar('|', locks)))) FROM "
                + table.sql() + " WHERE bucket = " + Bucket.of(holder.name()));
    }
}
