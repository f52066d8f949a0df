package io.github.clickhouselock.load.model;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.TableName;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tables of one attempt, named {@code <lock table>_load_<target>_<attempt>_<role>}. Its head holds the target's rows
 * and the plan, and is renamed to commit. On replicas and shards the head is a row in Keeper, and every role starts with its
 * {@link Kind}, so that earlier releases leave its tables alone.
 *
 * @param stem their names up to the role
 * @param head its role; null if it is gone
 * @param others the roles of the copies of views and of their targets
 */
public record Workspace(
        TableName stem, Manifest manifest, @Nullable String head, List<String> others, Progress progress) {
    public static final String STAGED = "staged";

    private static final String COMMITTED = "committed";
    private static final Pattern NAME = Pattern.compile(
            "(?s)(.*_load_[0-9a-f]{12}_[0-9a-f]{16}_(?:[dp]?r|p)?)(staged|committed[0-9a-f]{8}|[tv]\\d+)");

    /** A load through a {@code Distributed} table has a <i>share</i> on each shard, which counts only while the whole is committed. */
    public enum Kind {
        ONE_SERVER(""),
        REPLICAS("r"),
        SHARDS("dr"),
        SHARE_OF_ONE_SERVER("p"),
        SHARE_OF_REPLICAS("pr");

        private final String mark;

        Kind(String mark) {
            this.mark = mark;
        }
    }

    /** A row of {@code system.tables}. */
    public record Listed(String name, String comment) {}

    public static String prefix(TableName lockTable) {
        return lockTable.table() + "_load_";
    }

    public static String prefix(TableName lockTable, TableName target) {
        return prefix(lockTable) + Text.sha256(target.sql()).substring(0, 12) + "_";
    }

    public static Workspace fresh(TableName lockTable, Load load, long random, Kind kind) {
        String stem = prefix(lockTable, load.target()) + HexFormat.of().toHexDigits(random) + "_" + kind.mark;
        return new Workspace(
                new TableName(lockTable.database(), stem), new Manifest(load, null), STAGED, List.of(), Progress.NONE);
    }

    /** A table counts only if both its name and its comment are ours. */
    public static List<Workspace> of(TableName lockTable, List<Listed> tables) {
        Map<String, Workspace> byStem = new TreeMap<>();
        for (Listed table : tables) {
            Matcher name = NAME.matcher(table.name());
            Manifest manifest = name.matches()
                    ? Manifest.parse(new TableName(lockTable.database(), table.name()), table.comment())
                            .orElse(null)
                    : null;
            if (manifest != null
                    && name.group(1)
                            .startsWith(prefix(lockTable, manifest.load().target()))) {
                boolean isHead =
                        name.group(2).startsWith(STAGED) || name.group(2).startsWith(COMMITTED);
                Workspace one = new Workspace(
                        new TableName(lockTable.database(), name.group(1)),
                        manifest,
                        isHead ? name.group(2) : null,
                        isHead ? List.of() : List.of(name.group(2)),
                        Progress.NONE);
                byStem.merge(name.group(1), one, Workspace::with);
            }
        }
        return List.copyOf(byStem.values());
    }

    public Workspace with(Workspace more) {
        // A late copy of the CREATE can put a second staged head beside the committed one.
        Workspace headed = (head == null || more.isCommitted()) ? more : this;
        return new Workspace(
                stem,
                headed.manifest,
                headed.head,
                Stream.concat(others.stream(), more.others.stream()).toList(),
                headed.progress);
    }

    public Load load() {
        return manifest.load();
    }

    public Plan plan() {
        return requireNonNull(manifest.plan());
    }

    /** Of all its members, once they are known. */
    public List<String> ids() {
        return manifest.plan() == null ? List.of(load().id()) : plan().ids();
    }

    /** Whether the move fills the load's own table, and not that of a view. */
    public boolean isOfTarget(Plan.Move move) {
        Plan.Origin origin = plan().origin();
        return origin == null
                ? move.into().equals(load().target())
                : move.identity().equals(origin.identity());
    }

    public boolean isCommitted() {
        return head != null && head.startsWith(COMMITTED) && manifest.plan() != null;
    }

    public Kind kind() {
        String mark = stem.table().substring(stem.table().lastIndexOf('_') + 1);
        return Stream.of(Kind.values())
                .filter(kind -> kind.mark.equals(mark))
                .findFirst()
                .orElseThrow();
    }

    /** Another workspace of the same attempt, as it begins. */
    public Workspace as(Kind other) {
        String attempt = stem.table().substring(0, stem.table().lastIndexOf('_') + 1);
        return new Workspace(
                new TableName(stem.database(), attempt + other.mark),
                new Manifest(load(), null),
                STAGED,
                List.of(),
                Progress.NONE);
    }

    public boolean isSharded() {
        return kind() == Kind.SHARDS;
    }

    public boolean isShare() {
        return kind() == Kind.SHARE_OF_ONE_SERVER || kind() == Kind.SHARE_OF_REPLICAS;
    }

    /** A share is only a sign that its whole has been there. */
    public Workspace whole() {
        return isShare() ? as(Kind.SHARDS).headless() : this;
    }

    /** Whether its head is in Keeper. */
    public boolean isOnReplicas() {
        return stem.table().endsWith("r");
    }

    /** It waits for an operator, or for a replica. */
    public boolean isInDoubt() {
        return needsOperator() || (isCommitted() && !progress.waitsFor().isEmpty());
    }

    public boolean needsOperator() {
        return isCommitted() && plan().doubt() != null;
    }

    /** It is committed, and any holder of the table's lock must try to finish it. */
    public boolean isDue() {
        return isCommitted() && !needsOperator();
    }

    /** Only a holder of the table's lock stores a plan, so to the next holder this is no upload any more. */
    public boolean stoppedBeforeCommit() {
        return STAGED.equals(head) && manifest.plan() != null;
    }

    public TableName table(String role) {
        return new TableName(stem.database(), stem.table() + role);
    }

    public TableName headTable() {
        return table(requireNonNull(head));
    }

    public TableName source(int number) {
        return number == 0 && !isOnReplicas() ? headTable() : table("t" + number);
    }

    /** The staging table of each, and the table that it feeds. */
    public List<TableName> tablesOf(List<Feed> feeds) {
        return feeds.stream()
                .flatMap(feed -> Stream.of(source(feed.source()), feed.into().name()))
                .toList();
    }

    /** The lock that its node holds for as long as it works on it. */
    public String livenessLock() {
        int end = stem.table().lastIndexOf('_');
        return TargetNames.lockName(load().target(), stem.database()) + ":#load:"
                + stem.table().substring(end - 16, end);
    }

    public Workspace having(Plan plan) {
        return new Workspace(stem, new Manifest(load(), plan), head, others, progress);
    }

    public Workspace alsoHaving(List<String> roles) {
        return new Workspace(
                stem,
                manifest,
                head,
                Stream.concat(others.stream(), roles.stream()).toList(),
                progress);
    }

    public Workspace without(List<String> roles) {
        return new Workspace(
                stem,
                manifest,
                head,
                others.stream().filter(role -> !roles.contains(role)).toList(),
                progress);
    }

    public Workspace having(Progress now) {
        return new Workspace(stem, manifest, head, others, now);
    }

    public Workspace headless() {
        return new Workspace(stem, manifest, null, others, Progress.NONE);
    }

    /** Under a name that no earlier statement can have used. */
    public Workspace committedAnew(int random) {
        return new Workspace(stem, manifest, COMMITTED + HexFormat.of().toHexDigits(random), others, progress);
    }

    /** One for each member. */
    public Stream<ListedLoad> listed() {
        Load load = load();
        return (manifest.plan() == null
                        ? Stream.of(new Plan.Member(load.id(), "", 0, 0, 0, Set.of()))
                        : plan().members().stream())
                .map(member -> new ListedLoad(
                        TargetNames.qualified(load.target()),
                        member.id(),
                        isInDoubt() ? "IN_DOUBT" : isCommitted() ? "PUBLISHING" : "UPLOADING",
                        load.mode(),
                        member.rows(),
                        member.bytes(),
                        member.digest(),
                        isInDoubt() ? doubt() : "",
                        load.owner(),
                        load.startedAt(),
                        0));
    }

    /** Where the rows are that have not been published. */
    public String kept() {
        return plan().moves().stream()
                .map(move -> source(move.source()) + " for partitions "
                        + move.partitions().keySet() + " of " + move.into())
                .collect(Collectors.joining(", and in "));
    }

    private String company() {
        int others = ids().size() - 1;
        return others == 0 ? "" : ", which shares its commit and any answer with " + others + " more,";
    }

    /** What has happened, and what the operator should run. */
    public String doubt() {
        Plan.Doubt doubt = plan().doubt();
        if (doubt == null) {
            return "The " + load().describe() + " is in doubt: " + progress.waitsFor()
                    + ". It is committed, and the next load or cleanup that can will finish it";
        }
        boolean partlyIn = plan().remainder().partlyIn();
        return "The " + load().describe() + company() + " is in doubt: " + doubt.reason()
                + (partlyIn ? ". A part of it is in for certain" : "")
                + (isSharded() ? "" : (partlyIn ? ". The other rows" : ". Its rows") + " are kept in " + kept())
                + (doubt.undecided().isEmpty() ? "" : ". Undecided: " + doubt.undecided())
                + ". When you know whether they belong in the table, run: clickhouse-lock loads settle "
                + Text.forShell(TargetNames.qualified(load().target())) + " " + Text.forShell(load().id())
                + (partlyIn && load().mode() == Mode.APPEND
                        ? " with --publish or --already-loaded"
                        : " with --publish, --already-loaded or --discard")
                + (doubt.undecided().size() > 1 ? ". Add --part NAME to decide one alone" : "");
    }
}
