package io.github.clickhouselock.store.keeper;

import static io.github.clickhouselock.store.keeper.KeeperSql.anyOf;
import static io.github.clickhouselock.store.keeper.KeeperSql.numbers;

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

/**
 * The statement that applies {@link BucketPatch}es. The server spends longer on analysing it than on running it, so it
 * has only the parts that it needs, and the usual ones are regular expressions: with lambdas it takes twice as long.
 */
final class PatchSql {
    // No stored text has these characters, because it is URL-encoded.
    private static final String TIME = "#";
    private static final String TOKEN = "@";

    /** The row with each zero stamp replaced by the time that it stands for. */
    private static final String STAMPED = "replaceRegexpAll(locks, '(,[A-Z]+),0,', concat(" + Sql.literal("\\1,")
            + ", extract(locks, '^[0-9]+'), ','))";
    /** Drafts keep a row within its limit. This only stops patches that did not see each other. */
    private static final int LONGEST_ROW = Bucket.MAX_BYTES + 10_000;

    private final List<BucketPatch> patches;
    /** The row without the claims that are dropped. */
    private final String kept;

    private PatchSql(List<BucketPatch> patches) {
        this.patches = patches;
        List<String> dropped = ids(BucketPatch::dropped);
        kept = dropped.isEmpty() ? "locks" : "replaceRegexpAll(locks, '[|][^,|]*," + anyOf(dropped) + ",[^|]*', '')";
    }

    static String update(TableName table, List<BucketPatch> patches) {
        PatchSql sql = new PatchSql(patches);
        return "ALTER TABLE " + table.sql() + " UPDATE locks = " + sql.locks() + ", revision = revision + 1 + throwIf("
                + sql.obstacles() + ") WHERE bucket IN (" + numbers(patches) + ")" + KeeperSql.STRICT;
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
        List<String> refreshed = ids(BucketPatch::refreshed);
        String locks = refreshed.isEmpty() ? kept : KeeperSql.withWaitersStamped(kept, refreshed);
        if (!inserted.isEmpty()) {
            locks = "arrayStringConcat(arrayMap(item -> concat(transform(splitByChar(',', item)[2], "
                    + array(inserted.keySet().stream()) + ", " + array(inserted.values().stream())
                    + ", ''), item), splitByChar('|', " + locks + ")), '|')";
        }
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
        obstacles.add("NOT match(locks, '^[0-9]+[|]" + Bucket.FORMAT + "([|]|$)')");
        List<String> watched = ids(BucketPatch::watched);
        if (!watched.isEmpty()) {
            obstacles.add("arrayStringConcat(extractAll(" + STAMPED + ", '," + anyOf(watched)
                    + ",[^,|]*,[A-Z]+,[0-9]+,[0-9]+,')) != " + each(PatchSql::expected));
        }
        String released = patches.stream()
                .flatMap(patch -> patch.released().stream())
                .map(item -> anyOf(List.of(item.id())) + ",[^,|]*,HELD,[0-9]+,[0-9]+,[0-9]+," + item.token())
                .collect(Collectors.joining("|"));
        if (!released.isEmpty()) {
            obstacles.add("toString(countMatches(locks, ',(?:" + released + "),')) != "
                    + each(patch -> Integer.toString(patch.released().size())));
        }
        List<BucketPatch> growing =
                patches.stream().filter(patch -> patch.growth() > 0).toList();
        if (!growing.isEmpty()) {
            obstacles.add("length(locks) > transform(bucket, ["
                    + numbers(growing) + "], ["
                    + LagCheck.list(growing.stream()
                            .map(patch -> LONGEST_ROW - patch.growth())
                            .toList())
                    + "], " + Integer.MAX_VALUE + ")");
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
                .map(item -> "," + BucketClaim.escape(item.id()) + "," + BucketClaim.escape(item.owner()) + ","
                        + item.state() + "," + item.stamp() + "," + item.lease() + ",")
                .collect(Collectors.joining());
    }

    private String rivals(List<BucketPatch.Entry> entries) {
        List<String> names = entries.stream().map(BucketPatch.Entry::name).toList();
        String inside = "[|]" + anyOf(names) + ",[^,]*,[^,]*,(?:HELD|COOLING),[^|]*";
        if (entries.stream().allMatch(entry -> entry.room() == 0)) {
            return "match(" + kept + ", '" + inside + "')";
        }
        return "arrayExists((name, permits, room) -> room < arraySum(item -> startsWith(item, name)"
                + " * if(endsWith(item, permits), 1, room + 1), extractAll(" + kept + ", '" + inside + "')), "
                + array(names.stream().map(name -> "|" + BucketClaim.escape(name) + ",")) + ", "
                + array(entries.stream().map(entry -> "," + entry.permits())) + ", ["
                + LagCheck.list(entries.stream().map(BucketPatch.Entry::room).toList()) + "])";
    }

    private String each(Function<BucketPatch, String> text) {
        return patches.size() == 1
                ? Sql.literal(text.apply(patches.get(0)))
                : "transform(bucket, [" + numbers(patches) + "], "
                        + array(patches.stream().map(text)) + ", '')";
    }

    private List<String> ids(Function<BucketPatch, Set<String>> ids) {
        return patches.stream().flatMap(patch -> ids.apply(patch).stream()).toList();
    }

    private static String array(Stream<String> texts) {
        return texts.map(Sql::literal).collect(Collectors.joining(",", "[", "]"));
    }
}
