package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The statement that applies {@link BucketPatch}es. Every function makes it slower, so it has only the parts it needs. */
final class PatchSql {
    // No stored text has these characters, because it is URL-encoded.
    private static final String TIME = "#";
    private static final String TOKEN = "@";

    private static final String ITEMS = "splitByChar('|', locks)";
    private static final String FIELDS = "arrayMap(item -> splitByChar(',', item), " + ITEMS + ")";
    private static final String ID = "splitByChar(',', item)[2]";
    /** Drafts keep a row within its limit. This only stops patches that did not see each other. */
    private static final int LONGEST_ROW = Bucket.MAX_BYTES + 10_000;

    private final List<BucketPatch> patches;
    private final String dropped;

    private PatchSql(List<BucketPatch> patches) {
        this.patches = patches;
        dropped = ids(BucketPatch::dropped);
    }

    static String update(TableName table, List<BucketPatch> patches) {
        PatchSql sql = new PatchSql(patches);
        return "ALTER TABLE " + table.sql() + " UPDATE locks = " + sql.locks() + ", revision = revision + 1 + throwIf("
                + sql.obstacles() + ") WHERE bucket IN (" + sql.numbers() + ")" + KeeperSql.STRICT;
    }

    private String locks() {
        List<BucketPatch.Added> added =
                patches.stream().flatMap(patch -> patch.added().stream()).toList();
        Map<String, String> inserted = new LinkedHashMap<>();
        for (BucketPatch.Added each : added) {
            if (each.before() != null) {
                inserted.merge(BucketClaim.escape(each.before()), text(each) + "|", String::concat);
            }
        }
        String items = "arrayFilter(item -> NOT has(" + dropped + ", " + ID + "), " + ITEMS + ")";
        if (!inserted.isEmpty()) {
            items = "arrayMap(item -> concat(transform(" + ID + ", " + array(inserted.keySet().stream()) + ", "
                    + array(inserted.values().stream()) + ", ''), item), " + items + ")";
        }
        boolean rewrites = !inserted.isEmpty()
                || patches.stream().anyMatch(patch -> !patch.dropped().isEmpty());
        String locks = rewrites ? "arrayStringConcat(" + items + ", '|')" : "locks";
        if (!added.isEmpty()) {
            locks = "replaceAll(concat(" + locks + ", " + each(PatchSql::appended) + "), '" + TIME + "', toString("
                    + Sql.NOW + "))";
        }
        return added.stream().noneMatch(each -> each.claim().isEntering())
                ? locks
                : "replaceAll(" + locks + ", '" + TOKEN + "', toString((revision + 1) * " + GrantedClaim.TOKEN_ROOM
                        + "))";
    }

    private static String appended(BucketPatch patch) {
        return patch.added().stream()
                .filter(each -> each.before() == null)
                .map(each -> "|" + text(each))
                .collect(Collectors.joining());
    }

    private static String text(BucketPatch.Added added) {
        BucketClaim claim = added.claim();
        return claim.encode(TIME, claim.isEntering() ? TOKEN : Long.toString(claim.token()));
    }

    private String obstacles() {
        List<String> obstacles = new ArrayList<>();
        obstacles.add(ITEMS + "[2] != '" + Bucket.FORMAT + "'");
        obstacles.add("arrayStringConcat(arrayMap(f -> concat(f[2], f[4], if(f[5] = '0', " + ITEMS
                + "[1], f[5]), ',', f[6], ','), arrayFilter(f -> has(" + ids(BucketPatch::watched) + ", f[2]), "
                + FIELDS + "))) != " + each(PatchSql::expected));
        int growth = patches.stream().mapToInt(BucketPatch::growth).max().orElse(0);
        if (growth > 0) {
            obstacles.add("length(locks) > " + (LONGEST_ROW - growth));
        }
        List<BucketPatch.Entry> entries =
                patches.stream().flatMap(patch -> patch.entries().stream()).toList();
        if (!entries.isEmpty()) {
            obstacles.add(rivals(entries));
        }
        return String.join(" OR ", obstacles);
    }

    private static String expected(BucketPatch patch) {
        return patch.expected().stream()
                .map(item -> BucketClaim.escape(item.id()) + item.state() + item.stamp() + "," + item.lease() + ",")
                .collect(Collectors.joining());
    }

    private String rivals(List<BucketPatch.Entry> entries) {
        String names = array(entries.stream().map(entry -> BucketClaim.escape(entry.name())));
        String inside = "f[4] IN ('HELD', 'COOLING') AND NOT has(" + dropped + ", f[2])";
        if (entries.stream().allMatch(entry -> entry.room() == 0)) {
            return "arrayExists(f -> has(" + names + ", f[1]) AND " + inside + ", " + FIELDS + ")";
        }
        return "arrayExists((name, permits, room) -> room < arraySum(f -> (f[1] = name AND " + inside
                + ") * if(f[9] = permits, 1, room + 1), " + FIELDS + "), " + names + ", "
                + array(entries.stream().map(entry -> Integer.toString(entry.permits()))) + ", ["
                + LagCheck.list(entries.stream().map(BucketPatch.Entry::room).toList()) + "])";
    }

    private String each(Function<BucketPatch, String> text) {
        return patches.size() == 1
                ? Sql.literal(text.apply(patches.get(0)))
                : "transform(bucket, [" + numbers() + "], "
                        + array(patches.stream().map(text)) + ", '')";
    }

    private String numbers() {
        return LagCheck.list(patches.stream().map(BucketPatch::number).toList());
    }

    private String ids(Function<BucketPatch, Set<String>> ids) {
        return array(
                patches.stream().flatMap(patch -> ids.apply(patch).stream()).map(BucketClaim::escape));
    }

    private static String array(Stream<String> texts) {
        return texts.map(Sql::literal).collect(Collectors.joining(",", "[", "]"));
    }
}
