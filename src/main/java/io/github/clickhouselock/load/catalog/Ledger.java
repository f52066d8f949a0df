package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.internal.Pages;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Blocks;
import io.github.clickhouselock.load.model.IdSelection;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.ListedLoad;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.TableLoads;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.RowReader;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The table that remembers loads. For each target and id it keeps the newest of loaded and forgotten, and the newest
 * rejection. Under keys that no target has, it keeps the same by the table's identity, and each table's {@link Binding}.
 */
public record Ledger(TableName name) {
    static final String BINDINGS = "#table";
    static final String FAILURES = "#failure";
    private static final String FIELDS =
            "target, id, outcome, mode, rows, bytes, digest, reason, owner, toUnixTimestamp64Micro(started_at), toUnixTimestamp64Micro(ended_at)";
    private static final int PAGE = 10_000;

    /** The columns that decide something. A binding has its identity as the digest, its name as the reason, its blocks as the rows and the mode, and {@code since} as the bytes. */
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
    record Extract(Question question, Map<List<String>, Row> byKey) {
        Extract(Question question, List<Row> rows) {
            this(question, rows.stream().collect(Collectors.toMap(row -> List.of(row.target(), row.id()), row -> row)));
        }

        Map<String, LedgerEntry> entries() {
            return byKey.values().stream()
                    .filter(row -> row.target().equals(TargetNames.qualified(question.target())))
                    .collect(Collectors.toMap(Row::id, this::entry));
        }

        private LedgerEntry entry(Row named) {
            Row own = byKey.get(List.of(key(question.identity()), named.id()));
            return new LedgerEntry(
                    named.version(),
                    named.outcome().equals("loaded"),
                    named.digest(),
                    named.rows(),
                    Mode.valueOf(named.mode().toUpperCase(Locale.ROOT)),
                    own != null
                                    && own.version() == named.version()
                                    && !own.reason().isEmpty()
                            ? Landing.parse(own.reason())
                            : null);
        }

        @Nullable
        Binding bindingOfName() {
            return binding(TargetNames.qualified(question.target()));
        }

        @Nullable
        Binding bindingOfTable() {
            return binding(key(question.identity()));
        }

        private @Nullable Binding binding(String key) {
            Row row = byKey.get(List.of(BINDINGS, key));
            return row == null
                    ? null
                    : new Binding(
                            row.reason(),
                            row.digest(),
                            row.version(),
                            row.bytes(),
                            Blocks.parse(row.rows(), row.mode()));
        }
    }

    static String key(String identity) {
        return "#" + identity;
    }

    /** A query for the newest {@link Row} of each key that the question is about. */
    String extract(Question question) {
        String keys = Sql.literals(List.of(TargetNames.qualified(question.target()), key(question.identity())));
        return "SELECT target, id, untuple(argMax((outcome, mode, digest, reason, version, rows, bytes), (version, ended_at))) FROM "
                + name.sql() + " WHERE outcome != 'rejected' AND ((target = '" + BINDINGS + "' AND id IN " + keys + ")"
                + (question.ids().isEmpty()
                        ? ""
                        : " OR (target IN " + keys + " AND id IN " + Sql.literals(question.ids()) + ")")
                + ") GROUP BY target, id";
    }

    public long countLoaded(LoadCatalog catalog, TableName target, IdSelection selection) {
        return catalog.server()
                .query(
                        "SELECT toInt64(count()) " + loadedOf(target, selection) + " AND " + catalog.isThisServer(),
                        row -> row.getLong(1))
                .get(0);
    }

    String loadedOf(TableName target, IdSelection ids) {
        return newestOf(TargetNames.qualified(target)) + " AND outcome = 'loaded' AND "
                + (ids.isPrefix()
                        ? "startsWith(id, " + Sql.literal(ids.text()) + ")"
                        : "id = " + Sql.literal(ids.text()));
    }

    String newestOf(String target) {
        return "FROM " + name.sql() + " FINAL WHERE target = " + Sql.literal(target) + " AND outcome != 'rejected'";
    }

    /** In the order of their ids. Pages are read as the stream advances. */
    public Stream<ListedLoad> list(Server server, TableName target, String prefix) {
        String scope = "target = " + Sql.literal(TargetNames.qualified(target)) + " AND startsWith(id, "
                + Sql.literal(prefix) + ")";
        String order = " ORDER BY id, outcome = 'rejected' LIMIT " + PAGE;
        return Pages.of(PAGE, () -> read(server, scope + order), last -> read(server, scope + after(last) + order));
    }

    private static String after(ListedLoad last) {
        String id = Sql.literal(last.id());
        return " AND id >= " + id + " AND (id > " + id
                + (last.outcome().equals("LOADED") ? " OR outcome = 'rejected')" : ")");
    }

    /** Of one table, or of all. */
    public List<ListedLoad> newest(Server server, @Nullable TableName target, int most) {
        return read(
                server,
                (target == null ? "1" : "target = " + Sql.literal(TargetNames.qualified(target)))
                        + " ORDER BY ended_at DESC LIMIT " + most);
    }

    /** Each table's last load, and its last failure or rejection. */
    public List<TableLoads> tables(Server server) {
        return readIfThere(
                server,
                "SELECT if(outcome = 'failed', id, target) AS name, toUnixTimestamp64Micro(maxIf(ended_at, outcome = 'loaded')),"
                        + " toUnixTimestamp64Micro(maxIf(ended_at, outcome != 'loaded')), argMaxIf(reason, ended_at, outcome != 'loaded') FROM "
                        + name.sql() + " WHERE outcome IN ('loaded', 'rejected', 'failed') GROUP BY name",
                row -> new TableLoads(
                        row.getString(1), time(row.getLong(2)), time(row.getLong(3)), row.getString(4), 0));
    }

    private static @Nullable Instant time(long micros) {
        return micros == 0 ? null : Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }

    private List<ListedLoad> read(Server server, String condition) {
        return readIfThere(
                server,
                "SELECT " + FIELDS + " FROM " + name.sql() + " FINAL WHERE outcome IN ('loaded', 'rejected') AND "
                        + condition,
                Ledger::asRecord);
    }

    // A reader creates nothing, and so needs no grant but SELECT.
    private static <T> List<T> readIfThere(Server server, String sql, RowReader<T> reader) {
        try {
            return server.query(sql, reader);
        } catch (StoreException e) {
            if (e.code() == ErrorCodes.NO_SUCH_TABLE) {
                return List.of();
            }
            throw e;
        }
    }

    private static ListedLoad asRecord(ResultRow row) throws SQLException {
        return new ListedLoad(
                row.getString(1),
                row.getString(2),
                row.getString(3).toUpperCase(Locale.ROOT),
                Mode.valueOf(row.getString(4).toUpperCase(Locale.ROOT)),
                row.getLong(5),
                row.getLong(6),
                row.getString(7),
                row.getString(8),
                row.getString(9),
                row.getLong(10),
                row.getLong(11));
    }
}
