package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.LockHistoryEntry;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.model.TableLoads;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Prints a command's result as a table, or as one line of JSON. */
final class Output {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    void claims(List<LockInfo> claims, String ifNone) {
        rows(claims.stream().map(this::fields), ifNone);
    }

    void status(LockStatus status, @Nullable String state, @Nullable LoadRecord lastLoad) {
        if (json) {
            Map<String, @Nullable Object> fields = new LinkedHashMap<>();
            fields.put("name", status.name());
            fields.put("locked", status.isLocked());
            fields.put("holders", fieldsOf(status.holders()));
            fields.put("waiters", fieldsOf(status.waiters()));
            fields.put("state", state);
            fields.put("lastLoad", lastLoad == null ? null : fields(lastLoad));
            Listing.printJson(fields);
        } else if (status.holders().isEmpty() && status.waiters().isEmpty()) {
            Terminal.print(Text.quote(status.name()) + " is free");
        } else {
            Listing.printTable(Stream.concat(status.holders().stream(), status.waiters().stream())
                    .map(this::fields)
                    .iterator());
        }
        if (state != null) {
            ifText("State: " + Text.quote(state));
        }
        if (lastLoad != null) {
            ifText("Last load: " + Text.quote(lastLoad.id()) + ", " + word(lastLoad.outcome()) + ", " + lastLoad.rows()
                    + " rows, by " + lastLoad.owner() + " at "
                    + time(requireNonNullElse(lastLoad.endedAt(), lastLoad.startedAt()))
                    + (lastLoad.reason().isEmpty() ? "" : ": " + lastLoad.reason()));
        }
    }

    void history(List<LockHistoryEntry> entries) {
        rows(entries.stream().map(this::fields), "No history. It is written only by clients with the history option");
    }

    void ok() {
        if (json) {
            Listing.printJson(Map.of("ok", true));
        } else {
            Terminal.print("ok");
        }
    }

    void statements(List<String> statements) {
        if (json) {
            Listing.printJson(statements);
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
        fields.put(
                json ? "workFailed" : "work",
                json ? (Object) entry.workFailed() : entry.workFailed() ? "failed" : null);
        return fields;
    }

    String time(Instant time) {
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

    Map<String, @Nullable Object> fields(LoadRecord load) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        fields.put("id", load.id());
        fields.put("outcome", word(load.outcome()));
        fields.put("mode", word(load.mode()).replace('_', '-'));
        fields.put("rows", load.rows());
        fields.put("bytes", load.bytes());
        fields.put("owner", load.owner());
        fields.put("started", time(load.startedAt()));
        fields.put("ended", load.endedAt() == null ? null : time(load.endedAt()));
        if (json) {
            fields.put("digest", load.digest().isEmpty() ? null : load.digest());
        }
        fields.put("reason", load.reason().isEmpty() ? null : load.reason());
        return fields;
    }

    Map<String, @Nullable Object> fields(TableLoads table) {
        return row(
                "table",
                table.table(),
                json ? "lastLoad" : "loaded",
                table.lastLoad() == null ? null : time(table.lastLoad()),
                json ? "lastFailure" : "failed",
                table.lastFailure() == null ? null : time(table.lastFailure()),
                "unfinished",
                table.unfinished(),
                "reason",
                table.failure().isEmpty() ? null : table.failure());
    }

    /** Names and values in turn, in that order. A value may be null. */
    static Map<String, @Nullable Object> row(@Nullable Object... namesAndValues) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            fields.put(String.valueOf(namesAndValues[i]), namesAndValues[i + 1]);
        }
        return fields;
    }

    void ifJson(Object value) {
        if (json) {
            Listing.printJson(value);
        }
    }

    void ifText(String line) {
        if (!json) {
            Terminal.print(line);
        }
    }

    void rows(Stream<Map<String, @Nullable Object>> rows, String ifNone) {
        if (json) {
            Listing.printJsonArray(rows.iterator());
        } else if (!Listing.printTable(rows.iterator())) {
            Terminal.say(ifNone);
        }
    }
}
