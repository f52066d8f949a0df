package io.github.clickhouselock.store.table;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.RowReader;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An existing table, as ClickHouse describes it.
 *
 * @param purposeBeside what a table beside the lock table is for; null for the lock table
 * @param identity differs between servers, and between two tables that had one name
 * @param columns each as its name, a space and its type
 */
public record TableShape(
        TableName name,
        @Nullable String purposeBeside,
        String identity,
        String engine,
        String definition,
        String sortingKey,
        String comment,
        List<String> columns) {
    public static final String IDENTITY = "concat(toString(uuid), '/', toString(serverUUID()))";

    /** In the comment of a table that a migration has closed, before the reason. */
    public static final String CLOSED = "; closed: ";

    private static final Pattern TTL = Pattern.compile(
            " TTL (?:locked_at|toDateTime\\(locked_at\\)) \\+ toInterval(Second|Minute|Hour|Day)\\((\\d{1,9})\\)"
                    + "(?: SETTINGS |$)");

    static Optional<TableShape> read(Session session, TableName name, @Nullable String purposeBeside)
            throws SQLException {
        return session.query(query(name), reader(name, purposeBeside)).stream()
                // The columns are read first, so a table that has none was made in between.
                .filter(shape -> !shape.columns().isEmpty())
                .findFirst();
    }

    /** One statement, because behind a balancer a second could be answered by a server without the table. */
    public static String query(TableName name) {
        String columns =
                "(SELECT arrayStringConcat(groupArray(concat(name, ' ', type)), '\\n') FROM system.columns WHERE database = "
                        + Sql.literal(name.database()) + " AND table = " + Sql.literal(name.table()) + ")";
        return "SELECT " + IDENTITY + ", engine, engine_full, sorting_key, comment, " + columns + " "
                + name.catalogRow();
    }

    public static RowReader<TableShape> reader(TableName name, @Nullable String purposeBeside) {
        return row -> new TableShape(
                name,
                purposeBeside,
                row.getString(1),
                row.getString(2),
                row.getString(3),
                row.getString(4),
                row.getString(5),
                row.getString(6).lines().toList());
    }

    public static Optional<String> closedNoteIn(String comment) {
        return comment.contains(CLOSED)
                ? Optional.of(comment.substring(comment.indexOf(CLOSED) + CLOSED.length()))
                : Optional.empty();
    }

    public static String withoutClosedNote(String comment) {
        return comment.contains(CLOSED) ? comment.substring(0, comment.indexOf(CLOSED)) : comment;
    }

    /** The UUID of the server that has it. */
    public String server() {
        return identity.substring(identity.indexOf('/') + 1);
    }

    /** Refuses it unless it is open, and is what the schema needs. */
    public void requireFit(Schema schema, List<Schema> others) {
        requireOpen();
        requireColumns(schema, others);
        schema.accept(this);
    }

    void requireOpen() {
        closedNoteIn(comment).ifPresent(note -> {
            throw StoreException.closed(note);
        });
    }

    /** How long a row is kept after {@code locked_at}; empty when it is kept for ever. */
    public Optional<Duration> ttl() {
        if (!definition.contains(" TTL ")) {
            return Optional.empty();
        }
        Matcher ttl = TTL.matcher(definition);
        if (!ttl.find()) {
            throw refusal("its TTL is not a fixed time after locked_at");
        }
        ChronoUnit unit = ChronoUnit.valueOf(ttl.group(1).toUpperCase(Locale.ROOT) + "S");
        return Optional.of(Duration.of(Long.parseLong(ttl.group(2)), unit));
    }

    public void requireColumns(Schema schema, List<Schema> others) {
        if (!hasColumnsOf(schema)) {
            String likeness = others.stream()
                    .filter(this::hasColumnsOf)
                    .map(other -> ", like a table of " + other.user())
                    .collect(Collectors.joining());
            throw refusal(schema.user() + " needs the columns " + schema.columns() + ", and it has "
                    + Text.oneLine(columns.toString()) + likeness);
        }
    }

    private boolean hasColumnsOf(Schema schema) {
        return Set.copyOf(columns).equals(Set.copyOf(schema.columns()));
    }

    public StoreException refusal(String reason) {
        if (purposeBeside != null) {
            return StoreException.refused(
                    "Table " + name + " cannot be " + purposeBeside + " and was left untouched: " + reason
                            + ". Rename it, so that the right one can be created, or set the table option to a new name");
        }
        return StoreException.refused("Table " + name + " cannot hold these locks and was left untouched: " + reason
                + ". Set the table option to a new name, or protocol to the one that made this table");
    }
}
