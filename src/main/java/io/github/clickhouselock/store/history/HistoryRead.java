package io.github.clickhouselock.store.history;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.HistoryStore.Entry;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.session.SideTableFailure;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One read of history, which returns every server's rows or fails. It creates nothing. */
record HistoryRead(Database database, Scope scope, Instant since, int most) {
    /** What one server has. {@code isShared} if its table is replicated to the others. */
    private record Part(String server, boolean isShared, List<Entry> entries) {}

    /** {@code servers} asks how many there are to read. */
    CompletableFuture<List<Entry>> whole(Jdbc.Work<Long> servers) {
        Jdbc jdbc = database.jdbc();
        List<CompletableFuture<Part>> reads = jdbc.eachServer().stream()
                .map(server -> jdbc.runOn(server, this::part))
                .toList();
        return CompletableFuture.allOf(reads.toArray(CompletableFuture<?>[]::new))
                .thenCompose(all -> {
                    List<Part> parts =
                            reads.stream().map(CompletableFuture::join).toList();
                    return (parts.stream().allMatch(Part::isShared) ? completedFuture(1L) : jdbc.run(servers))
                            .thenApply(count -> merge(parts, count));
                });
    }

    private List<Entry> merge(List<Part> parts, long servers) {
        long reached = parts.stream().map(Part::server).distinct().count();
        if (reached < servers) {
            throw StoreException.refused("Each of this cluster's " + servers + " servers keeps the history that it was"
                    + " sent, and this client reaches " + reached + " of them. List them all in serverUrl, as in"
                    + " http://a:8123,b:8123/db");
        }
        // A batch whose outcome was unknown may have been sent to two servers.
        Set<String> seen = new HashSet<>();
        return parts.stream()
                .flatMap(part -> part.entries().stream())
                .sorted(Comparator.comparing(Entry::endedAt).reversed())
                .filter(entry -> seen.add(entry.id()))
                .limit(most)
                .toList();
    }

    private Part part(Session session) throws SQLException {
        TableName from = database.locate(session, database.nameBeside(JdbcHistory.SCHEMA.holds()));
        List<String> facts = session.query(
                        "SELECT toString(serverUUID()), any(engine) " + from.catalogRow(),
                        row -> List.of(row.getString(1), row.getString(2)))
                .get(0);
        String server = facts.get(0);
        database.requireGrantor(server);
        boolean isShared = facts.get(1).matches("Replicated.*|Shared.*");
        try {
            return new Part(
                    server, isShared, session.query(query(from, isShared ? "1" : on(server)), HistoryRead::entry));
        } catch (SQLException e) {
            if (Failures.code(e) == ErrorCodes.NO_SUCH_TABLE && facts.get(1).isEmpty()) {
                return new Part(server, false, List.of());
            }
            throw new SideTableFailure(JdbcHistory.SCHEMA.user(), from.table(), e);
        }
    }

    private static String on(String server) {
        return "(SELECT throwIf(toString(serverUUID()) != " + Sql.literal(server)
                + ", 'Several servers answer at this address; list them in serverUrl') = 0)";
    }

    private String query(TableName from, String condition) {
        return "SELECT id, toUnixTimestamp64Micro(ended_at) AS micros, name, owner, ifNull(token, 0), waited_ms, held_ms, outcome FROM "
                + from.sql() + " WHERE " + condition + " AND " + Sql.inScope("name", scope) + " AND micros >= "
                + micros(since) + " AND micros + retention_s * 1000000 > " + Sql.NOW
                + " ORDER BY micros DESC LIMIT 1 BY id LIMIT " + most;
    }

    private static long micros(Instant time) {
        return time.isBefore(Instant.EPOCH) ? 0 : TimeUnit.MICROSECONDS.convert(Duration.between(Instant.EPOCH, time));
    }

    private static Entry entry(ResultRow row) throws SQLException {
        return new Entry(
                row.getString(1),
                Instant.EPOCH.plus(row.getLong(2), ChronoUnit.MICROS),
                row.getString(3),
                row.getString(4),
                row.getLong(5),
                row.getLong(6),
                row.getLong(7),
                row.getString(8));
    }
}
