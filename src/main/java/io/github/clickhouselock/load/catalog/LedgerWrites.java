package io.github.clickhouselock.load.catalog;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.catalog.Ledger.Row;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The statements that write one target's part of the ledger. */
public record LedgerWrites(LoadCatalog catalog, TableName target) {
    private static final String COLUMNS =
            " (target, id, outcome, mode, digest, reason, version, rows, bytes, owner, started_at, ended_at)";

    /** An {@code INSERT} that ends in a condition, to which more can be added. */
    public String of(LedgerChange change) {
        if (change instanceof LedgerChange.Loaded done) {
            return loaded(done.workspace().load(), done.workspace().plan(), done.target()) + " AND "
                    + catalog.stillHas(done.workspace());
        }
        if (change instanceof LedgerChange.Discarded done) {
            return discarded(done.workspace().load(), done.workspace().plan()) + " AND "
                    + catalog.stillHas(done.workspace());
        }
        return apartFromLoads(change) + " AND " + catalog.isThisServer();
    }

    private String apartFromLoads(LedgerChange change) {
        if (change instanceof LedgerChange.Forgotten forgotten) {
            return insert() + "target, id, 'forgotten', mode, '', '', greatest(" + Sql.NOW
                    + ", version + 1), 0, 0, owner, started_at, now64(6) "
                    + catalog.ledger().loadedOf(target, forgotten.ids());
        }
        if (change instanceof LedgerChange.Repeated repeated) {
            Plan plan = repeated.workspace().plan();
            List<String> keys = List.of(
                    TargetNames.qualified(target),
                    Ledger.key(requireNonNull(plan.origin()).identity()));
            return copyOf(catalog.ledger()) + " WHERE ((target IN " + Sql.literals(keys) + " AND id IN "
                    + Sql.literals(plan.ids()) + ") OR (target = '" + Ledger.BINDINGS + "' AND id IN "
                    + Sql.literals(keys) + "))";
        }
        if (change instanceof LedgerChange.Landed landed) {
            return landed(landed.identity(), landed.id(), landed.entry(), landed.landing());
        }
        if (change instanceof LedgerChange.Bound bound) {
            return bound(bound.binding());
        }
        if (change instanceof LedgerChange.HandedToTable handed) {
            return handedToTable(handed.binding());
        }
        return handedToName((LedgerChange.HandedToName) change);
    }

    private static String text(Mode mode) {
        return mode.name().toLowerCase(Locale.ROOT);
    }

    private String loaded(Load load, Plan plan, Contents contents) {
        String name = TargetNames.qualified(target);
        List<Row> rows = new ArrayList<>(rows(name, "loaded", member -> "", load, plan));
        Plan.Origin origin = plan.origin();
        if (origin != null) {
            rows.addAll(rows(
                    Ledger.key(origin.identity()),
                    "landed",
                    member -> new Landing(contents.blocks(), member.partitions()).text(),
                    load,
                    plan));
            rows.addAll(
                    rows(new Binding(name, origin.identity(), plan.version(), origin.since(), contents.witnesses())));
        }
        return insert(rows, load.owner(), load.startedAt());
    }

    /** A position must stay where it was, so that of a batch is noted as a rejection, which decides nothing. */
    private String discarded(Load load, Plan plan) {
        boolean isBatch = load.id().startsWith(TopicPartition.PREFIX);
        return insert(
                rows(
                        TargetNames.qualified(load.target()),
                        isBatch ? "rejected" : "forgotten",
                        member -> isBatch ? "a batch was discarded" : "",
                        load,
                        plan),
                load.owner(),
                load.startedAt());
    }

    private static List<Row> rows(
            String target, String outcome, Function<Plan.Member, String> reason, Load load, Plan plan) {
        return plan.members().stream()
                .map(member -> new Row(
                        target,
                        member.id(),
                        outcome,
                        text(load.mode()),
                        member.digest(),
                        reason.apply(member),
                        plan.version(),
                        member.rows(),
                        member.bytes()))
                .toList();
    }

    private String landed(String identity, String id, LedgerEntry entry, Landing landing) {
        return insert(
                List.of(new Row(
                        Ledger.key(identity),
                        id,
                        "landed",
                        text(entry.mode()),
                        entry.digest(),
                        landing.text(),
                        entry.version(),
                        entry.rows(),
                        0)),
                "",
                entry.version());
    }

    private String bound(Binding binding) {
        return insert(rows(binding), "", binding.version());
    }

    private static List<Row> rows(Binding binding) {
        return Stream.concat(
                        Stream.of(binding.name()),
                        binding.identity().isEmpty() ? Stream.empty() : Stream.of(Ledger.key(binding.identity())))
                .map(key -> new Row(
                        Ledger.BINDINGS,
                        key,
                        "table",
                        binding.blocks().words(binding.blocks().byPartition().keySet()),
                        binding.identity(),
                        binding.name(),
                        binding.version(),
                        binding.blocks().acrossPartitions(),
                        binding.since()))
                .toList();
    }

    private String insert(List<Row> rows, String owner, long startedAt) {
        return insert() + "untuple(arrayJoin("
                + rows.stream().map(Row::sql).collect(Collectors.joining(", ", "[", "]")) + ")), " + Sql.literal(owner)
                + ", " + time(startedAt) + ", now64(6) WHERE 1";
    }

    /** What another ledger of this server has under the target's name. It ends in a condition too. */
    public String takenFrom(Ledger other) {
        return copyOf(other) + " WHERE target = " + Sql.literal(TargetNames.qualified(target)) + " AND "
                + catalog.isThisServer();
    }

    private String copyOf(Ledger source) {
        return insert() + COLUMNS.replaceAll("[()]", "") + " FROM "
                + source.name().sql() + " FINAL";
    }

    private String insert() {
        return "INSERT INTO " + catalog.ledger().name().sql() + COLUMNS + " SELECT ";
    }

    private static String time(long micros) {
        return "fromUnixTimestamp64Micro(toInt64(" + micros + "))";
    }

    public String rejected(Load load, String reason) {
        return note(
                TargetNames.qualified(load.target()),
                load.id(),
                "rejected",
                text(load.mode()),
                reason,
                load.owner(),
                time(load.startedAt()));
    }

    /** It takes the place of the target's last failure. */
    public String failed(String owner, String reason) {
        return note(Ledger.FAILURES, TargetNames.qualified(target), "failed", "", reason, owner, "now64(6)");
    }

    private String note(
            String key, String id, String outcome, String mode, String reason, String owner, String startedAt) {
        return insert()
                + Stream.of(key, id, outcome, mode, "", reason)
                        .map(Sql::literal)
                        .collect(Collectors.joining(", "))
                + ", " + Sql.NOW + ", 0, 0, " + Sql.literal(owner) + ", " + startedAt + ", now64(6)";
    }

    /** One version lower, so that the table's own landings stay. */
    private String handedToTable(Binding binding) {
        return insert() + Sql.literal(Ledger.key(binding.identity()))
                + ", id, if(outcome = 'loaded', 'landed', 'lifted'), mode, digest, '', version - 1, rows, bytes, owner, started_at, ended_at "
                + catalog.ledger().newestOf(binding.name()) + " AND (outcome = 'forgotten' OR version > "
                + binding.since() + ")";
    }

    private String handedToName(LedgerChange.HandedToName handed) {
        return insert() + "if(named, " + Sql.literal(TargetNames.qualified(target))
                + ", target), id, if(named, if(outcome = 'landed', 'loaded', 'forgotten'), outcome), mode, digest, if(named, '', reason), "
                + handed.since() + " + (version > " + handed.gone()
                + "), rows, bytes, owner, started_at, ended_at FROM (SELECT * "
                + catalog.ledger().newestOf(Ledger.key(handed.identity()))
                + ") ARRAY JOIN [1, 0] AS named WHERE (named OR version > "
                + handed.gone() + ")";
    }
}
