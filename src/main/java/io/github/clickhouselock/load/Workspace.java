package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.TableName;
import java.security.SecureRandom;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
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
 * and the plan, and is renamed to commit.
 *
 * @param stem their names up to the role
 * @param head its role; null if it is gone
 * @param others the roles of the copies of views and of their targets
 */
record Workspace(TableName stem, Label label, @Nullable String head, List<String> others) {
    static final String STAGED = "staged";

    private static final String COMMITTED = "committed";
    private static final Pattern NAME =
            Pattern.compile("(?s)(.*_load_[0-9a-f]{12}_[0-9a-f]{16}_)(staged|committed[0-9a-f]{8}|[tv]\\d+)");
    private static final SecureRandom RANDOM = new SecureRandom();

    /** A row of {@code system.tables}. */
    record Listed(String name, String comment) {}

    static String prefix(TableName lockTable) {
        return lockTable.table() + "_load_";
    }

    static String prefix(TableName lockTable, TableName target) {
        return prefix(lockTable) + Text.sha256(target.sql()).substring(0, 12) + "_";
    }

    static Workspace fresh(TableName lockTable, Load load) {
        String stem = prefix(lockTable, load.target()) + HexFormat.of().toHexDigits(RANDOM.nextLong()) + "_";
        return new Workspace(new TableName(lockTable.database(), stem), new Label(load, null), STAGED, List.of());
    }

    /** A table counts only if both its name and its comment are ours. */
    static List<Workspace> of(TableName lockTable, List<Listed> tables) {
        Map<String, Workspace> byStem = new TreeMap<>();
        for (Listed table : tables) {
            Matcher name = NAME.matcher(table.name());
            Label label = name.matches()
                    ? Label.parse(new TableName(lockTable.database(), table.name()), table.comment())
                            .orElse(null)
                    : null;
            if (label != null
                    && name.group(1).startsWith(prefix(lockTable, label.load().target()))) {
                boolean isHead =
                        name.group(2).startsWith(STAGED) || name.group(2).startsWith(COMMITTED);
                Workspace one = new Workspace(
                        new TableName(lockTable.database(), name.group(1)),
                        label,
                        isHead ? name.group(2) : null,
                        isHead ? List.of() : List.of(name.group(2)));
                byStem.merge(name.group(1), one, Workspace::with);
            }
        }
        return List.copyOf(byStem.values());
    }

    private Workspace with(Workspace more) {
        // A late copy of the CREATE can put a second staged head beside the committed one.
        Workspace headed = (head == null || more.isCommitted()) ? more : this;
        return new Workspace(
                stem,
                headed.label,
                headed.head,
                Stream.concat(others.stream(), more.others.stream()).toList());
    }

    Load load() {
        return label.load();
    }

    Plan plan() {
        return requireNonNull(label.plan());
    }

    /** Of all its members, once they are known. */
    List<String> ids() {
        return label.plan() == null ? List.of(load().id()) : plan().ids();
    }

    /** Whether the move fills the load's own table, and not that of a view. */
    boolean isOfTarget(Plan.Move move) {
        Plan.Origin origin = plan().origin();
        return origin == null
                ? move.into().equals(load().target())
                : move.identity().equals(origin.identity());
    }

    boolean isCommitted() {
        return head != null && head.startsWith(COMMITTED) && label.plan() != null;
    }

    boolean isInDoubt() {
        return isCommitted() && plan().doubt() != null;
    }

    /** It is committed, and any holder of the table's lock must finish it. */
    boolean isDue() {
        return isCommitted() && !isInDoubt();
    }

    /** Only a holder of the table's lock stores a plan, so to the next holder this is no upload any more. */
    boolean stoppedBeforeCommit() {
        return STAGED.equals(head) && label.plan() != null;
    }

    TableName table(String role) {
        return new TableName(stem.database(), stem.table() + role);
    }

    TableName headTable() {
        return table(requireNonNull(head));
    }

    TableName source(int number) {
        return number == 0 ? headTable() : table("t" + number);
    }

    /** The lock that its node holds for as long as it works on it. */
    String livenessLock() {
        String name = stem.table();
        return Targets.lockName(load().target(), stem.database()) + ":#load:"
                + name.substring(name.length() - 17, name.length() - 1);
    }

    Workspace having(Plan plan) {
        return new Workspace(stem, new Label(load(), plan), head, others);
    }

    Workspace alsoHaving(List<String> roles) {
        return new Workspace(
                stem,
                label,
                head,
                Stream.concat(others.stream(), roles.stream()).toList());
    }

    Workspace without(List<String> roles) {
        return new Workspace(
                stem,
                label,
                head,
                others.stream().filter(role -> !roles.contains(role)).toList());
    }

    /** Under a name that no earlier statement can have used. */
    Workspace committedAnew() {
        return new Workspace(stem, label, COMMITTED + HexFormat.of().toHexDigits(RANDOM.nextInt()), others);
    }

    /** One for each member. */
    Stream<LoadRecord> asRecords() {
        Load load = load();
        LoadRecord.Outcome outcome = isInDoubt()
                ? LoadRecord.Outcome.IN_DOUBT
                : isCommitted() ? LoadRecord.Outcome.PUBLISHING : LoadRecord.Outcome.UPLOADING;
        return (label.plan() == null
                        ? Stream.of(new Plan.Member(load.id(), "", 0, 0, 0, Set.of()))
                        : plan().members().stream())
                .map(member -> new LoadRecord(
                        Targets.qualified(load.target()),
                        member.id(),
                        outcome,
                        load.mode(),
                        member.rows(),
                        member.bytes(),
                        member.digest(),
                        isInDoubt() ? doubt() : "",
                        load.owner(),
                        Instant.EPOCH.plus(load.startedAt(), ChronoUnit.MICROS),
                        null));
    }

    /** What has happened, and what the operator should run. */
    String doubt() {
        Plan.Doubt doubt = requireNonNull(plan().doubt());
        boolean partlyIn = plan().remainder().partlyIn();
        String kept = plan().moves().stream()
                .map(move -> source(move.source()) + " for partitions "
                        + move.partitions().keySet() + " of " + move.into())
                .collect(Collectors.joining(", and in "));
        return "The " + load().describe() + " is in doubt: " + doubt.reason()
                + (partlyIn ? ". A part of it is in for certain. The other rows" : ". Its rows") + " are kept in "
                + kept
                + (doubt.undecided().isEmpty() ? "" : ". Undecided: " + doubt.undecided())
                + ". When you know whether they belong in the table, run: clickhouse-lock loads settle "
                + Text.forShell(Targets.qualified(load().target())) + " " + Text.forShell(load().id())
                + (partlyIn && load().mode() == LoadMode.APPEND
                        ? " with --publish or --already-loaded"
                        : " with --publish, --already-loaded or --discard")
                + (doubt.undecided().size() > 1 ? ". Add --part NAME to decide one alone" : "");
    }
}
