package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The table that remembers loads. For each id it keeps the newest of loaded and forgotten, and the newest rejection. */
record Ledger(TableName name) {
    private static final String COLUMNS =
            " (target, id, mode, owner, started_at, outcome, version, digest, rows, bytes, reason, ended_at)";
    private static final String FIELDS =
            "target, id, outcome, mode, rows, bytes, digest, reason, owner, toUnixTimestamp64Micro(started_at), toUnixTimestamp64Micro(ended_at)";
    private static final int PAGE = 10_000;

    /** The last word on an id. */
    record Entry(long version, boolean loaded, String digest, long rows) {
        static final Entry NONE = new Entry(0, false, "", 0);
    }

    /** The {@code FROM} and {@code WHERE} for the versions of one id. */
    String versionsOf(TableName target, String id) {
        return "FROM " + name.sql() + " WHERE target = " + Sql.literal(Targets.qualified(target)) + " AND id = "
                + Sql.literal(id) + " AND outcome != 'rejected'";
    }

    String loaded(Load load, Plan plan, String guard) {
        return insert(
                        load,
                        "'loaded', " + plan.version() + ", " + Sql.literal(plan.digest()) + ", " + plan.rows() + ", "
                                + plan.bytes() + ", ''")
                + " WHERE " + guard;
    }

    String forgotten(Load load, long version, String guard) {
        return insert(load, "'forgotten', " + version + ", '', 0, 0, ''") + " WHERE " + guard;
    }

    String rejected(Load load, String reason) {
        return insert(load, "'rejected', " + Sql.NOW + ", '', 0, 0, " + Sql.literal(reason));
    }

    private String insert(Load load, String outcome) {
        String known = Stream.of(
                        Targets.qualified(load.target()),
                        load.id(),
                        load.mode().name().toLowerCase(Locale.ROOT),
                        load.owner())
                .map(Sql::literal)
                .collect(Collectors.joining(", "));
        return "INSERT INTO " + name.sql() + COLUMNS + " SELECT " + known + ", fromUnixTimestamp64Micro(toInt64("
                + load.startedAt() + ")), " + outcome + ", now64(6)";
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
