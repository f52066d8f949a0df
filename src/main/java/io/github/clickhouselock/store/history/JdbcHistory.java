package io.github.clickhouselock.store.history;

import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.Table;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** History in a table beside the lock table. */
public final class JdbcHistory implements HistoryStore {
    public static final SideSchema SCHEMA = new SideSchema(
            "history",
            1,
            List.of(
                    "ended_at DateTime64(6, 'UTC')",
                    "name String",
                    "owner String",
                    "token Nullable(Int64)",
                    "waited_ms Int64",
                    "held_ms Int64",
                    "outcome String",
                    "id String",
                    "retention_s Int64"),
            name -> "ReplacingMergeTree ORDER BY (name, ended_at, id)",
            " TTL toDateTime(ended_at) + toIntervalSecond(retention_s)",
            SideSchema.Kind.ANY_ENGINE);

    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final Database database;
    private final Supplier<CompletableFuture<Reach>> reach;
    private @Nullable Table table;

    /** {@code database} has connections and threads of its own, so that no trouble here reaches a lock. */
    public JdbcHistory(Database database, Supplier<CompletableFuture<Reach>> reach) {
        this.database = database;
        this.reach = reach;
    }

    @Override
    public CompletableFuture<Void> append(List<Entry> entries, Duration retention) {
        return reach.get().thenCompose(known -> {
            if (table == null) {
                table = database.on(known.grantor()).beside(SCHEMA.holds(), SCHEMA);
            }
            return append(table, entries, retention);
        });
    }

    private static CompletableFuture<Void> append(Table table, List<Entry> entries, Duration retention) {
        return table.execute(into -> "INSERT INTO " + into.sql()
                + " (ended_at, name, owner, token, waited_ms, held_ms, outcome, id, retention_s)" + Session.PINNED
                + " VALUES "
                + entries.stream().map(entry -> values(entry, retention)).collect(Collectors.joining(",")));
    }

    private static String values(Entry entry, Duration retention) {
        return "('" + TIME.format(entry.endedAt()) + "'," + Sql.literal(entry.name()) + "," + Sql.literal(entry.owner())
                + ","
                + (entry.token() == 0 ? "NULL" : entry.token()) + "," + entry.waitedMillis() + "," + entry.heldMillis()
                + ","
                + Sql.literal(entry.outcome()) + "," + Sql.literal(entry.id()) + "," + retention.toSeconds() + ")";
    }

    @Override
    public CompletableFuture<List<Entry>> read(Scope scope, Instant since, int most) {
        return reach.get()
                .thenCompose(known ->
                        new HistoryRead(database.on(known.grantor()), scope, since, most).whole(known.servers()));
    }

    @Override
    public void close() {
        database.jdbc().close();
    }
}
