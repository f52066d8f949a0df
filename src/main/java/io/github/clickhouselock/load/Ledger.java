package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The table that remembers loads. For each target and id it keeps the newest of loaded and forgotten, and the newest
 * rejection. Under keys that no target has, it keeps the same by the table's identity, and each table's {@link Binding}.
 */
record Ledger(TableName name) {
    private static final String COLUMNS =
            " (target, id, outcome, mode, digest, reason, version, rows, bytes, owner, started_at, ended_at)";
    private static final String BINDINGS = "#table";
    private static final String FIELDS =
            "target, id, outcome, mode, rows, bytes, digest, reason, owner, toUnixTimestamp64Micro(started_at), toUnixTimestamp64Micro(ended_at)";
    private static final int PAGE = 10_000;

    /** The last word on an id. {@code landing} is null for a load of an earlier release, or into another table. */
    record Entry(
            long version,
            boolean loaded,
            String digest,
            long rows,
            LoadMode mode,
            @Nullable Landing landing) {
        static final Entry NONE = new Entry(0, false, "", 0, LoadMode.APPEND, null);

        Entry having(@Nullable Landing where) {
            return new Entry(version, loaded, digest, rows, mode, where);
        }
    }

    /** The partitions that a replacement filled, and the table's highest block after it; zero if that is unknown. */
    record Landing(long lastBlock, Set<String> partitions) {
        String text() {
            return partitions.stream()
                    .map(id -> " " + id)
                    .collect(Collectors.joining("", Long.toString(lastBlock), ""));
        }

        static Landing parse(String text) {
            List<String> words = List.of(text.split(" ", -1));
            return new Landing(Long.parseLong(words.get(0)), Set.copyOf(words.subList(1, words.size())));
        }
    }

    /** The columns that decide something. A binding has its identity as the digest, its name as the reason, and then its last block and {@code since}. */
    record Row(
            String target,
            String id,
            String outcome,
            String mode,
            String digest,
            String reason,
            long version,
            long rows,
            long bytes) {
        static Row read(ResultRow row) throws SQLException {
            return new Row(
                    row.getString(1),
                    row.getString(2),
                    row.getString(3),
                    row.getString(4),
                    row.getString(5),
                    row.getString(6),
                    row.getLong(7),
                    row.getLong(8),
                    row.getLong(9));
        }

        String sql() {
            return Stream.concat(
                            Stream.of(target, id, outcome, mode, digest, reason).map(Sql::literal),
                            Stream.of(version, rows, bytes).map(Object::toString))
                    .collect(Collectors.joining(", ", "(", ")"));
        }
    }

    /** The answer to {@link #extract}. */
    record Extract(Map<List<String>, Row> byKey) {
        Extract(List<Row> rows) {
            this(rows.stream().collect(Collectors.toMap(row -> List.of(row.target(), row.id()), row -> row)));
        }

        Entry entry(Home.Question question, String id) {
            Row named = byKey.get(List.of(Targets.qualified(question.target()), id));
            if (named == null) {
                return Entry.NONE;
            }
            Row own = byKey.get(List.of(key(question.identity()), id));
            return new Entry(
                    named.version(),
                    named.outcome().equals("loaded"),
                    named.digest(),
                    named.rows(),
                    LoadMode.valueOf(named.mode().toUpperCase(Locale.ROOT)),
                    own != null
                                    && own.version() == named.version()
                                    && !own.reason().isEmpty()
                            ? Landing.parse(own.reason())
                            : null);
        }

        @Nullable
        Binding bindingOfName(Home.Question question) {
            return binding(Targets.qualified(question.target()));
        }

        @Nullable
        Binding bindingOfTable(Home.Question question) {
            return binding(key(question.identity()));
        }

        private @Nullable Binding binding(String key) {
            Row row = byKey.get(List.of(BINDINGS, key));
            return row == null ? null : new Binding(row.reason(), row.digest(), row.version(), row.bytes(), row.rows());
        }
    }

    /** One id, or all that start with a text. */
    record Selection(String text, boolean isPrefix) {
        boolean covers(String id) {
            return isPrefix ? id.startsWith(text) : id.equals(text);
        }

        String sql() {
            return isPrefix ? "startsWith(id, " + Sql.literal(text) + ")" : "id = " + Sql.literal(text);
        }
    }

    /** An {@code INSERT} that ends in a condition. */
    record Change(String sql) {
        String where(String condition) {
            return sql + " AND " + condition;
        }
    }

    private static String key(String identity) {
        return "#" + identity;
    }

    private static String text(LoadMode mode) {
        return mode.name().toLowerCase(Locale.ROOT);
    }

    /** A query for the newest {@link Row} of each key that the question is about. */
    String extract(Home.Question question) {
        String keys = Sql.literals(List.of(Targets.qualified(question.target()), key(question.identity())));
        return "SELECT target, id, untuple(argMax((outcome, mode, digest, reason, version, rows, bytes), (version, ended_at))) FROM "
                + name.sql() + " WHERE outcome != 'rejected' AND ((target = '" + BINDINGS + "' AND id IN " + keys + ")"
                + (question.ids().isEmpty()
                        ? ""
                        : " OR (target IN " + keys + " AND id IN " + Sql.literals(question.ids()) + ")")
                + ") GROUP BY target, id";
    }

    Change loaded(Load load, Plan plan, long lastBlock) {
        String target = Targets.qualified(load.target());
        List<Row> rows = new ArrayList<>(rows(target, "loaded", "", load, plan));
        Plan.Origin origin = plan.origin();
        if (origin != null) {
            rows.addAll(
                    rows(key(origin.identity()), "landed", new Landing(lastBlock, origin.filled()).text(), load, plan));
            rows.addAll(rows(new Binding(target, origin.identity(), plan.version(), origin.since(), lastBlock)));
        }
        return insert(rows, load.owner(), load.startedAt());
    }

    Change discarded(Load load, Plan plan) {
        return insert(
                rows(Targets.qualified(load.target()), "forgotten", "", load, plan), load.owner(), load.startedAt());
    }

    private static List<Row> rows(String target, String outcome, String reason, Load load, Plan plan) {
        return plan.members().stream()
                .map(member -> new Row(
                        target,
                        member.id(),
                        outcome,
                        text(load.mode()),
                        member.digest(),
                        reason,
                        plan.version(),
                        member.rows(),
                        member.bytes()))
                .toList();
    }

    Change landed(String identity, String id, Entry entry, Landing landing) {
        return insert(
                List.of(new Row(
                        key(identity),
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

    Change bound(Binding binding) {
        return insert(rows(binding), "", binding.version());
    }

    private static List<Row> rows(Binding binding) {
        return Stream.concat(
                        Stream.of(binding.name()),
                        binding.identity().isEmpty() ? Stream.empty() : Stream.of(key(binding.identity())))
                .map(key -> new Row(
                        BINDINGS,
                        key,
                        "table",
                        "",
                        binding.identity(),
                        binding.name(),
                        binding.version(),
                        binding.lastBlock(),
                        binding.since()))
                .toList();
    }

    private Change insert(List<Row> rows, String owner, long startedAt) {
        return new Change(insert() + "untuple(arrayJoin("
                + rows.stream().map(Row::sql).collect(Collectors.joining(", ", "[", "]")) + ")), " + Sql.literal(owner)
                + ", " + time(startedAt) + ", now64(6) WHERE 1");
    }

    private String insert() {
        return "INSERT INTO " + name.sql() + COLUMNS + " SELECT ";
    }

    private static String time(long micros) {
        return "fromUnixTimestamp64Micro(toInt64(" + micros + "))";
    }

    String rejected(Load load, String reason) {
        return insert()
                + Stream.of(Targets.qualified(load.target()), load.id(), "rejected", text(load.mode()), "", reason)
                        .map(Sql::literal)
                        .collect(Collectors.joining(", "))
                + ", " + Sql.NOW + ", 0, 0, " + Sql.literal(load.owner()) + ", " + time(load.startedAt())
                + ", now64(6)";
    }

    long countLoaded(Home home, TableName target, Selection selection) {
        return home.server()
                .query(
                        "SELECT toInt64(count()) " + loadedOf(target, selection) + " AND " + home.isThisServer(),
                        row -> row.getLong(1))
                .get(0);
    }

    Change forgotten(TableName target, Selection selection) {
        return new Change(insert() + "target, id, 'forgotten', mode, '', '', greatest(" + Sql.NOW
                + ", version + 1), 0, 0, owner, started_at, now64(6) " + loadedOf(target, selection));
    }

    private String loadedOf(TableName target, Selection selection) {
        return newestOf(Targets.qualified(target)) + " AND outcome = 'loaded' AND " + selection.sql();
    }

    private String newestOf(String target) {
        return "FROM " + name.sql() + " FINAL WHERE target = " + Sql.literal(target) + " AND outcome != 'rejected'";
    }

    /** What was loaded or forgotten under the name, for the table that had it. One version lower, so that its own landings stay. */
    Change handedToTable(Binding binding) {
        return new Change(insert() + Sql.literal(key(binding.identity()))
                + ", id, if(outcome = 'loaded', 'landed', 'lifted'), mode, digest, '', version - 1, rows, bytes, owner, started_at, ended_at "
                + newestOf(binding.name()) + " AND (outcome = 'forgotten' OR version > " + binding.since() + ")");
    }

    /**
     * A table's loads, under its new name, where they must be newer than another table's. Those up to {@code gone} get the
     * version {@code since}, and so stay in question.
     */
    Change handedToName(String identity, String target, long gone, long since) {
        return new Change(insert() + "if(named, " + Sql.literal(target)
                + ", target), id, if(named, if(outcome = 'landed', 'loaded', 'forgotten'), outcome), mode, digest, if(named, '', reason), "
                + since + " + (version > " + gone + "), rows, bytes, owner, started_at, ended_at FROM (SELECT * "
                + newestOf(key(identity)) + ") ARRAY JOIN [1, 0] AS named WHERE (named OR version > " + gone + ")");
    }

    /** In the order of their ids. Pages are read as the stream advances. */
    Stream<LoadRecord> list(Server server, TableName target, String prefix) {
        String scope = "target = " + Sql.literal(Targets.qualified(target)) + " AND startsWith(id, "
                + Sql.literal(prefix) + ")";
        String order = " ORDER BY id, outcome = 'rejected' LIMIT " + PAGE;
        return Stream.iterate(
                        read(server, scope + order),
                        page -> !page.isEmpty(),
                        page -> page.size() < PAGE
                                ? List.of()
                                : read(server, scope + after(page.get(PAGE - 1)) + order))
                .flatMap(List::stream);
    }

    private static String after(LoadRecord last) {
        String id = Sql.literal(last.id());
        return " AND id >= " + id + " AND (id > " + id
                + (last.outcome() == LoadRecord.Outcome.LOADED ? " OR outcome = 'rejected')" : ")");
    }

    /** Of one table, or of all. */
    List<LoadRecord> newest(Server server, @Nullable TableName target, int most) {
        return read(
                server,
                (target == null ? "1" : "target = " + Sql.literal(Targets.qualified(target)))
                        + " ORDER BY ended_at DESC LIMIT " + most);
    }

    // A reader creates nothing, and so needs no grant but SELECT.
    private List<LoadRecord> read(Server server, String condition) {
        try {
            return server.query(
                    "SELECT " + FIELDS + " FROM " + name.sql() + " FINAL WHERE outcome IN ('loaded', 'rejected') AND "
                            + condition,
                    Ledger::asRecord);
        } catch (StoreException e) {
            if (e.code() == Server.NO_SUCH_TABLE) {
                return List.of();
            }
            throw e;
        }
    }

    private static LoadRecord asRecord(ResultRow row) throws SQLException {
        return new LoadRecord(
                row.getString(1),
                row.getString(2),
                LoadRecord.Outcome.valueOf(row.getString(3).toUpperCase(Locale.ROOT)),
                LoadMode.valueOf(row.getString(4).toUpperCase(Locale.ROOT)),
                row.getLong(5),
                row.getLong(6),
                row.getString(7),
                row.getString(8),
                row.getString(9),
                Instant.EPOCH.plus(row.getLong(10), ChronoUnit.MICROS),
                Instant.EPOCH.plus(row.getLong(11), ChronoUnit.MICROS));
    }
}
