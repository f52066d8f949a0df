package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.sql.TableName;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The comment of a load's tables, format 1: a line that marks them as ours, and then properties. */
record Label(Load load, @Nullable Plan plan) {
    private static final String MARK = "clickhouse-lock load, format 1\n";

    String text() {
        Properties fields = new Properties();
        Map.of(
                        "database",
                        load.target().database(),
                        "table",
                        load.target().table(),
                        "id",
                        load.id(),
                        "mode",
                        load.mode(),
                        "owner",
                        load.owner(),
                        "startedAt",
                        load.startedAt())
                .forEach((name, value) -> fields.put(name, value.toString()));
        if (plan != null) {
            Map.of(
                            "digest",
                            plan.digest(),
                            "rows",
                            plan.rows(),
                            "bytes",
                            plan.bytes(),
                            "follows",
                            plan.follows(),
                            "plannedAt",
                            plan.plannedAt(),
                            "uptime",
                            plan.uptime(),
                            "token",
                            plan.token(),
                            "moves",
                            plan.moves().size())
                    .forEach((name, value) -> fields.put(name, value.toString()));
            if (plan.doubt() != null) {
                fields.put("doubt", plan.doubt().reason());
                fields.put("partlyIn", Boolean.toString(plan.doubt().partlyIn()));
            }
            for (int i = 0; i < plan.moves().size(); i++) {
                write(plan.moves().get(i), i + ".", fields);
            }
        }
        StringWriter text = new StringWriter().append(MARK);
        try {
            fields.store(text, null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString();
    }

    private static void write(Plan.Move move, String prefix, Properties fields) {
        String marks = move.partitions().entrySet().stream()
                .map(each -> each.getKey() + "," + each.getValue().stagedRows() + ","
                        + each.getValue().targetRows() + "," + each.getValue().highestBlock())
                .collect(Collectors.joining(" "));
        Map.of(
                        "source",
                        move.source(),
                        "database",
                        move.into().database(),
                        "table",
                        move.into().table(),
                        "keyLength",
                        move.keyLength(),
                        "partitions",
                        marks)
                .forEach((name, value) -> fields.put(prefix + name, value.toString()));
    }

    /** Empty if the table is not ours, or is of a later format. */
    static Optional<Label> parse(String comment) {
        if (!comment.startsWith(MARK)) {
            return Optional.empty();
        }
        Properties fields = new Properties();
        try {
            fields.load(new StringReader(comment.substring(MARK.length())));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Load load = new Load(
                table(fields, ""),
                text(fields, "id"),
                LoadMode.valueOf(text(fields, "mode")),
                text(fields, "owner"),
                number(fields, "startedAt"));
        if (!fields.containsKey("moves")) {
            return Optional.of(new Label(load, null));
        }
        List<Plan.Move> moves = LongStream.range(0, number(fields, "moves"))
                .mapToObj(i -> move(fields, i + "."))
                .toList();
        return Optional.of(new Label(
                load,
                new Plan(
                        text(fields, "digest"),
                        number(fields, "rows"),
                        number(fields, "bytes"),
                        number(fields, "follows"),
                        number(fields, "token"),
                        number(fields, "plannedAt"),
                        number(fields, "uptime"),
                        moves,
                        fields.containsKey("doubt")
                                ? new Plan.Doubt(text(fields, "doubt"), Boolean.parseBoolean(text(fields, "partlyIn")))
                                : null)));
    }

    private static Plan.Move move(Properties fields, String prefix) {
        Map<String, Plan.Mark> marks = new TreeMap<>();
        for (String partition : text(fields, prefix + "partitions").split(" ", -1)) {
            String[] parts = partition.split(",", -1);
            marks.put(
                    parts[0],
                    new Plan.Mark(Long.parseLong(parts[1]), Long.parseLong(parts[2]), Long.parseLong(parts[3])));
        }
        return new Plan.Move(
                (int) number(fields, prefix + "source"),
                table(fields, prefix),
                (int) number(fields, prefix + "keyLength"),
                marks);
    }

    private static TableName table(Properties fields, String prefix) {
        return new TableName(text(fields, prefix + "database"), text(fields, prefix + "table"));
    }

    private static String text(Properties fields, String name) {
        return requireNonNull(fields.getProperty(name), name);
    }

    private static long number(Properties fields, String name) {
        return Long.parseLong(text(fields, name));
    }
}
