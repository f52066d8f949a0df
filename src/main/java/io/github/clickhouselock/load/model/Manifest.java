package io.github.clickhouselock.load.model;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The comment of a load's tables: a line that marks them as ours, and then properties. A plan is written in format 2. That
 * number is in its {@code mode}, because a reader of format 1 stops at a mode that it does not know, but overlooks a table
 * with another first line and loads its file again.
 */
public record Manifest(Load load, @Nullable Plan plan) {
    public static final String MARK = "clickhouse-lock load, format 1\n";

    private static final int FORMAT = 2;
    private static final Pattern FIRST_LINE = Pattern.compile("clickhouse-lock load, format (\\d+)");
    private static final Pattern MODE =
            Pattern.compile("(APPEND|REPLACE_PARTITIONS|REPLACE_TABLE)( \\(format 2\\b.*)?");

    public String text() {
        Fields fields = new Fields(new Properties(), "");
        fields.put(load.target())
                .put("id", load.id())
                .put("mode", load.mode() + (plan == null ? "" : " (format " + FORMAT + ": upgrade this node)"))
                .put("owner", load.owner())
                .put("startedAt", load.startedAt());
        if (plan != null) {
            write(plan, fields);
        }
        StringWriter text = new StringWriter().append(MARK);
        try {
            fields.all().store(text, null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString();
    }

    private static void write(Plan plan, Fields fields) {
        fields.put("version", plan.version())
                .put("token", plan.token())
                .put("plannedAt", plan.remainder().markedAt().now())
                .put("uptime", plan.remainder().markedAt().uptime())
                .put("partlyIn", plan.remainder().partlyIn())
                .put("members", plan.members().size())
                .put("moves", plan.moves().size());
        Plan.Origin origin = plan.origin();
        if (origin != null) {
            fields.put("identity", origin.identity())
                    .put("since", origin.since())
                    .put("ignoreViews", origin.ignoreViews());
            if (!origin.shards().isEmpty()) {
                fields.put("shards", String.join(" ", origin.shards()));
            }
        }
        Plan.Doubt doubt = plan.doubt();
        if (doubt != null) {
            fields.put("doubt", doubt.reason()).put("undecided", String.join(" ", doubt.undecided()));
        }
        for (int i = 0; i < plan.members().size(); i++) {
            Plan.Member member = plan.members().get(i);
            fields.under("member" + i)
                    .put("id", member.id())
                    .put("digest", member.digest())
                    .put("rows", member.rows())
                    .put("bytes", member.bytes())
                    .put("follows", member.follows())
                    .put("partitions", String.join(" ", member.partitions()));
        }
        for (int i = 0; i < plan.moves().size(); i++) {
            Plan.Move move = plan.moves().get(i);
            fields.under(Integer.toString(i))
                    .put(move.into())
                    .put("source", move.source())
                    .put("appends", move.appends())
                    .put("identity", move.identity())
                    .put("views", String.join(" ", move.views()))
                    .put(
                            "partitions",
                            move.partitions().entrySet().stream()
                                    .map(each -> each.getKey() + ","
                                            + each.getValue().stagedRows() + ","
                                            + each.getValue().targetRows() + ","
                                            + each.getValue().highestBlock())
                                    .collect(Collectors.joining(" ")));
            ReplicationLog log = move.log();
            if (log != null) {
                fields.under(Integer.toString(i)).put("writes", log.writes()).put("lostParts", log.lostParts());
            }
        }
    }

    /** Empty if the table is not ours. One of a later format is refused, since it may hold a committed load. */
    public static Optional<Manifest> parse(TableName table, String comment) {
        if (!FIRST_LINE.matcher(comment).lookingAt()) {
            return Optional.empty();
        }
        if (!comment.startsWith(MARK)) {
            throw later(table);
        }
        Fields fields = new Fields(new Properties(), "");
        try {
            fields.all().load(new StringReader(comment.substring(MARK.length())));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Matcher mode = MODE.matcher(fields.text("mode"));
        if (!mode.matches()) {
            throw later(table);
        }
        Load load = new Load(
                fields.table(),
                fields.text("id"),
                Mode.valueOf(mode.group(1)),
                fields.text("owner"),
                fields.number("startedAt"));
        return Optional.of(new Manifest(load, fields.has("moves") ? plan(fields, load.mode()) : null));
    }

    private static StoreException later(TableName table) {
        return StoreException.refused(
                "Table " + table
                        + " holds a load of a later release, which this one cannot finish. Upgrade this node, or let a newer one run: clickhouse-lock cleanup");
    }

    // Format 1 has one member, whose fields have no prefix, and no version of its own.
    private static Plan plan(Fields fields, Mode mode) {
        List<Plan.Member> members =
                fields.has("members") ? fields.each("members", "member", Manifest::member) : List.of(member(fields));
        return new Plan(
                members,
                fields.has("version")
                        ? fields.number("version")
                        : Math.max(fields.number("plannedAt"), members.get(0).follows() + 1),
                fields.number("token"),
                fields.has("since")
                        ? new Plan.Origin(
                                fields.text("identity"),
                                fields.number("since"),
                                fields.isTrue("ignoreViews"),
                                fields.words("shards"))
                        : null,
                new Plan.Remainder(
                        fields.each("moves", "", each -> move(each, mode)),
                        new ServerClock(fields.number("plannedAt"), fields.number("uptime")),
                        fields.isTrue("partlyIn")),
                fields.has("doubt") ? new Plan.Doubt(fields.text("doubt"), fields.words("undecided")) : null);
    }

    private static Plan.Member member(Fields fields) {
        return new Plan.Member(
                fields.text("id"),
                fields.text("digest"),
                fields.number("rows"),
                fields.number("bytes"),
                fields.number("follows"),
                Set.copyOf(fields.words("partitions")));
    }

    private static Plan.Move move(Fields fields, Mode mode) {
        NavigableMap<String, Plan.Mark> marks = new TreeMap<>();
        for (String partition : fields.words("partitions")) {
            String[] parts = partition.split(",", -1);
            marks.put(
                    parts[0],
                    new Plan.Mark(Long.parseLong(parts[1]), Long.parseLong(parts[2]), Long.parseLong(parts[3])));
        }
        return new Plan.Move(
                mode == Mode.APPEND || fields.isTrue("appends"),
                (int) fields.number("source"),
                fields.table(),
                fields.has("identity") ? fields.text("identity") : "",
                Set.copyOf(fields.words("views")),
                marks,
                fields.has("lostParts")
                        ? new ReplicationLog(fields.number("writes"), fields.number("lostParts"))
                        : null);
    }

    /** The properties whose names start with this prefix. */
    private record Fields(Properties all, String prefix) {
        Fields under(String name) {
            return new Fields(all, name + ".");
        }

        Fields put(String name, Object value) {
            all.put(prefix + name, value.toString());
            return this;
        }

        Fields put(TableName table) {
            return put("database", table.database()).put("table", table.table());
        }

        boolean has(String name) {
            return all.containsKey(prefix + name);
        }

        String text(String name) {
            return requireNonNull(all.getProperty(prefix + name), name);
        }

        long number(String name) {
            return Long.parseLong(text(name));
        }

        boolean isTrue(String name) {
            return Boolean.parseBoolean(all.getProperty(prefix + name));
        }

        List<String> words(String name) {
            return Stream.of(all.getProperty(prefix + name, "").split(" ", -1))
                    .filter(word -> !word.isEmpty())
                    .toList();
        }

        TableName table() {
            return new TableName(text("database"), text("table"));
        }

        <T> List<T> each(String count, String stem, Function<Fields, T> reader) {
            return LongStream.range(0, number(count))
                    .mapToObj(i -> reader.apply(under(stem + i)))
                    .toList();
        }
    }
}
