package io.github.clickhouselock.cli;

import com.google.gson.GsonBuilder;
import io.github.clickhouselock.LockHistoryEntry;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Prints a command's result as a table, or as one line of JSON. */
final class Output {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    void claims(List<LockInfo> claims, String ifNone) {
        rows(fieldsOf(claims), ifNone);
    }

    void status(LockStatus status) {
        if (json) {
            Map<String, Object> fields = new LinkedHashMap<>();
            fields.put("name", status.name());
            fields.put("locked", status.isLocked());
            fields.put("holders", fieldsOf(status.holders()));
            fields.put("waiters", fieldsOf(status.waiters()));
            printJson(fields);
        } else if (status.holders().isEmpty() && status.waiters().isEmpty()) {
            Terminal.print(Text.quote(status.name()) + " is free");
        } else {
            printTable(fieldsOf(Stream.concat(status.holders().stream(), status.waiters().stream())
                    .toList()));
        }
    }

    void history(List<LockHistoryEntry> entries) {
        rows(
                entries.stream().map(this::fields).toList(),
                "No history. It is written only by clients with the history option");
    }

    void ok() {
        if (json) {
            printJson(Map.of("ok", true));
        } else {
            Terminal.print("ok");
        }
    }

    void statements(List<String> statements) {
        if (json) {
            printJson(statements);
        } else {
            statements.forEach(statement -> Terminal.print(statement + ";"));
        }
    }

    private List<Map<String, @Nullable Object>> fieldsOf(List<LockInfo> claims) {
        return claims.stream().map(this::fields).toList();
    }

    private Map<String, @Nullable Object> fields(LockInfo claim) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        fields.put("name", claim.name());
        fields.put("state", word(claim.state()));
        fields.put("owner", claim.owner());
        fields.put("since", time(claim.since()));
        fields.put("expires", time(claim.expiresAt()));
        fields.put("token", token(claim.token()));
        if (json) {
            fields.put("id", claim.id());
        }
        return fields;
    }

    private Map<String, @Nullable Object> fields(LockHistoryEntry entry) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        fields.put("ended", time(entry.endedAt()));
        fields.put("name", entry.name());
        fields.put("owner", entry.owner());
        fields.put("outcome", word(entry.outcome()));
        fields.put(json ? "waitedMs" : "waited", length(entry.waited()));
        fields.put(json ? "heldMs" : "held", length(entry.held()));
        fields.put("token", token(entry.token()));
        return fields;
    }

    private String time(Instant time) {
        return (json ? time : time.truncatedTo(ChronoUnit.SECONDS)).toString();
    }

    private Object length(Duration duration) {
        return json ? duration.toMillis() : Text.of(duration);
    }

    /** As text, because many readers of JSON would round a number this large. */
    private static @Nullable String token(@Nullable Long token) {
        return token == null ? null : token.toString();
    }

    private static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private void rows(List<Map<String, @Nullable Object>> rows, String ifNone) {
        if (json) {
            printJson(rows);
        } else if (rows.isEmpty()) {
            Terminal.say(ifNone);
        } else {
            printTable(rows);
        }
    }

    // The terminal's escapes are JSON's too, so the text stays exact.
    private static void printJson(Object value) {
        Terminal.print(new GsonBuilder()
                .serializeNulls()
                .disableHtmlEscaping()
                .create()
                .toJson(value));
    }

    private static void printTable(List<Map<String, @Nullable Object>> rows) {
        List<List<String>> lines = new ArrayList<>();
        lines.add(rows.get(0).keySet().stream()
                .map(title -> title.toUpperCase(Locale.ROOT))
                .toList());
        rows.forEach(row -> lines.add(row.values().stream()
                .map(cell -> Text.oneLine(Objects.toString(cell, "-")))
                .toList()));
        String format = IntStream.range(0, lines.get(0).size())
                .map(column -> lines.stream()
                        .mapToInt(line -> line.get(column).length())
                        .max()
                        .orElseThrow())
                .mapToObj(width -> "%-" + width + "s")
                .collect(Collectors.joining("  "));
        lines.forEach(
                line -> Terminal.print(String.format(format, line.toArray()).stripTrailing()));
    }
}
