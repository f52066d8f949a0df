package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.jdbc.Batcher;
import io.github.clickhouselock.store.jdbc.Sql;
import io.github.clickhouselock.store.jdbc.Table;
import io.github.clickhouselock.store.jdbc.TableName;
import io.github.clickhouselock.store.jdbc.TableShape;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The SQL of the {@code queue} protocol. */
public final class JdbcQueueTable implements QueueTable {
    private static final String WRITTEN =
            "state_id, client_id, version, state, lock_id, owner, lease_us, ticket, held_since, token, permits, behind";

    private final Table table;
    private final Batches ordinary;
    private final Batches renewals;
    private final Batcher<String, Map<String, Snapshot>> peeks;

    public JdbcQueueTable(Loop loop, Table table) {
        this.table = table;
        ordinary = batches(loop);
        renewals = batches(loop);
        peeks = reads(loop, false);
    }

    private Batches batches(Loop loop) {
        return new Batches(new Batcher<>(loop, rows -> rows.get(0).name(), this::insert), reads(loop, true));
    }

    private Batcher<String, Map<String, Snapshot>> reads(Loop loop, boolean identified) {
        return new Batcher<>(
                loop, name -> name, names -> select(identified, ignored -> "state_id IN " + Sql.literals(names)));
    }

    @Override
    public CompletableFuture<Void> append(List<Row> rows, Lane lane) {
        return batchesOf(lane).writes().submit(rows);
    }

    @Override
    public CompletableFuture<Snapshot> read(String name, Lane lane) {
        return read(name, batchesOf(lane).reads());
    }

    @Override
    public CompletableFuture<Snapshot> peek(String name) {
        return read(name, peeks);
    }

    private static CompletableFuture<Snapshot> read(String name, Batcher<String, Map<String, Snapshot>> batcher) {
        return batcher.submit(name).thenApply(byName -> byName.getOrDefault(name, new Snapshot(Map.of(), 0)));
    }

    private Batches batchesOf(Lane lane) {
        return lane == Lane.RENEWAL ? renewals : ordinary;
    }

    @Override
    public CompletableFuture<List<Snapshot>> scan(Scope scope) {
        return select(
                        true,
                        name -> "state_id IN (SELECT state_id FROM " + name.sql() + " WHERE " + Sql.inScope(scope)
                                + " GROUP BY state_id, client_id"
                                + " HAVING argMax(state, version) IN ('claimed', 'held', 'abandoned')"
                                + " OR argMax(toUnixTimestamp64Micro(locked_at) + lease_us, version) > " + Sql.NOW
                                + ")")
                .thenApply(byName -> List.copyOf(byName.values()));
    }

    @Override
    public CompletableFuture<Long> serverTime() {
        return table.run((session, shape) -> session.serverTime());
    }

    @Override
    public String guard(Row claim) {
        return Guard.requiring(
                "SELECT argMax(lock_id = " + Sql.literal(claim.id()) + " AND state IN ('claimed', 'held')"
                        + " AND toUnixTimestamp64Micro(locked_at) + lease_us > " + Sql.NOW + ", version) FROM "
                        + table.shape().name().sql() + " WHERE state_id = " + Sql.literal(claim.name())
                        + " AND client_id = " + Sql.literal(claim.slot()));
    }

    @Override
    public CompletableFuture<Void> check() {
        return table.check().thenAccept(current -> requireSameTable(current.identity()));
    }

    @Override
    public void close() {
        table.close();
    }

    // Literals only: an expression in VALUES makes a large insert many times slower.
    private CompletableFuture<Void> insert(List<List<Row>> groups) {
        return table.execute(name -> "INSERT INTO " + name.sql() + " (" + WRITTEN + ")" + Sql.PINNED + " VALUES "
                + groups.stream()
                        .flatMap(List::stream)
                        .map(JdbcQueueTable::values)
                        .collect(Collectors.joining(",")));
    }

    private static String values(Row row) {
        return "(" + Sql.literal(row.name()) + "," + Sql.literal(row.slot()) + "," + row.version() + ",'"
                + row.state().name().toLowerCase(Locale.ROOT) + "'," + Sql.literal(row.id()) + ","
                + Sql.literal(row.owner()) + "," + row.lease() + "," + row.ticket() + "," + row.heldSince() + ","
                + row.token() + "," + row.permits() + "," + Sql.literal(row.behind()) + ")";
    }

    private CompletableFuture<Map<String, Snapshot>> select(boolean identified, Function<TableName, String> condition) {
        return table.run((session, shape) -> {
            TableName name = shape.name();
            String identity = identified ? ", (SELECT " + TableShape.IDENTITY + " " + name.catalogRow() + ")" : "";
            List<Answer> answers = session.query(
                    "SELECT " + WRITTEN + ", toUnixTimestamp64Micro(locked_at), " + Sql.NOW + identity + " FROM "
                            + name.sql() + " WHERE " + condition.apply(name),
                    result -> new Answer(row(result), result.getLong(14), identified ? result.getString(15) : null));
            Map<String, Snapshot> snapshots = new HashMap<>();
            if (!answers.isEmpty()) {
                Answer first = answers.get(0);
                if (identified) {
                    requireSameTable(first.identity());
                }
                answers.stream()
                        .map(Answer::row)
                        .collect(Collectors.groupingBy(Row::name))
                        .forEach((lock, rows) -> snapshots.put(lock, Snapshot.of(rows, first.now())));
            }
            return snapshots;
        });
    }

    private static Row row(ResultSet result) throws SQLException {
        return new Row(
                result.getString(1),
                result.getString(2),
                result.getLong(3),
                Row.State.valueOf(result.getString(4).toUpperCase(Locale.ROOT)),
                result.getString(5),
                result.getString(6),
                result.getLong(13),
                result.getLong(7),
                result.getLong(8),
                result.getLong(9),
                result.getLong(10),
                result.getInt(11),
                result.getString(12));
    }

    private void requireSameTable(@Nullable String identity) {
        if (!table.shape().identity().equals(identity)) {
            throw StoreException.refused("Another table now answers as "
                    + table.shape().name() + " (its UUID changed). If several servers answer at this address, use"
                    + " protocol=keeper. If the table was replaced on purpose, restart every client");
        }
    }

    private record Batches(Batcher<List<Row>, Void> writes, Batcher<String, Map<String, Snapshot>> reads) {}

    private record Answer(Row row, long now, @Nullable String identity) {}
}
