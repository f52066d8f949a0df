package io.github.clickhouselock.store.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Movable;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A {@code keeper} table is closed in its rows, which every server sees, by a format that no release reads. */
public record KeeperMove(Server server, TableName table) implements Movable {
    static final Map<String, String> STRICT = Map.of("keeper_map_strict_mode", "1");

    static final String CLOSED = "0|" + Bucket.CLOSED + "|";
    static final String IS_CLOSED = "startsWith(locks, '" + CLOSED + "')";
    private static final String ITEMS = "arrayMap(item -> splitByChar(',', item), splitByChar('|', locks))";
    private static final String IS_LIVE =
            "f[4] IN ('HELD', 'COOLING') AND toInt64OrZero(if(f[5] = '0', splitByChar('|', locks)[1], f[5])) + toInt64OrZero(f[6]) + "
                    + BucketClaim.SKEW + " > " + Sql.NOW;
    /** A client, and {@link #open}, start a row at the time in milliseconds. */
    private static final int HIGHEST_UNUSED = 1;

    private static final int BYTES_PER_NODE = 500;

    @Override
    public Optional<String> closedNote() {
        return server
                .query(
                        "SELECT splitByChar('|', locks)[3] FROM " + table.sql() + " WHERE " + IS_CLOSED + " LIMIT 1",
                        row -> URLDecoder.decode(row.getString(1), UTF_8))
                .stream()
                .findFirst();
    }

    @Override
    public boolean isUnused() {
        return server.query(
                        "SELECT 1 FROM " + table.sql() + " WHERE revision > " + HIGHEST_UNUSED + " LIMIT 1",
                        row -> true)
                .isEmpty();
    }

    @Override
    public List<String> held() {
        return server.query(
                "SELECT DISTINCT f[1] FROM " + table.sql() + " ARRAY JOIN " + ITEMS + " AS f WHERE " + IS_LIVE
                        + " LIMIT 5",
                row -> URLDecoder.decode(row.getString(1), UTF_8));
    }

    @Override
    public boolean close(String note) {
        return closeUnless("arrayExists(f -> " + IS_LIVE + ", " + ITEMS + ")", note);
    }

    @Override
    public boolean closeIfUnused(String note) {
        return closeUnless("revision > " + HIGHEST_UNUSED, note);
    }

    /**
     * The statements, for strict mode, that close it unless {@code obstacle} is true of a row. Keeper applies the update
     * whole or not at all. A row that no client has made yet is made first, at revision zero. Dead claims go, or a late
     * renewal could make a guard true again.
     */
    public static List<String> closing(TableName table, String obstacle, String note) {
        return List.of(
                "INSERT INTO " + table.sql() + " SELECT number, 0, " + Sql.literal("0" + Bucket.encode(List.of()))
                        + " FROM numbers(" + Bucket.COUNT + ") WHERE number NOT IN (SELECT bucket FROM " + table.sql()
                        + ")",
                "ALTER TABLE " + table.sql() + " UPDATE locks = " + Sql.literal(CLOSED + BucketClaim.escape(note)) + ","
                        + " revision = revision + 1 + throwIf(" + obstacle + ") WHERE NOT " + IS_CLOSED);
    }

    private boolean closeUnless(String obstacle, String note) {
        try {
            closing(table, obstacle, note).forEach(statement -> server.execute(statement, STRICT));
            return true;
        } catch (StoreException e) {
            if (e.code() == ErrorCodes.THROWN_ON_PURPOSE) {
                return false;
            }
            throw e;
        }
    }

    @Override
    public long highestToken() {
        return (1
                        + server.query("SELECT max(revision) FROM " + table.sql(), row -> row.getLong(1))
                                .get(0))
                * GrantedClaim.TOKEN_ROOM;
    }

    @Override
    public void open(long highestToken) {
        server.execute(
                "ALTER TABLE " + table.sql() + " UPDATE locks = arrayStringConcat(arrayConcat(['0', '" + Bucket.FORMAT
                        + "'], arraySlice(splitByChar('|', locks), 4)), '|'), revision = greatest(intDiv(" + Sql.NOW
                        + ", 1000), toInt64(" + (highestToken / GrantedClaim.TOKEN_ROOM + 1) + ")) WHERE " + IS_CLOSED,
                STRICT);
    }

    @Override
    public String whileClosed() {
        return "(SELECT throwIf(countIf(" + IS_CLOSED + ") = 0, 'The new table is in use') = 0 FROM " + table.sql()
                + " WHERE bucket = 0)";
    }

    @Override
    public String states() {
        return "SELECT name, value FROM " + table.beside("state").sql() + " WHERE value IS NOT NULL";
    }

    @Override
    public String keys() {
        return "SELECT m.1 AS name, m.2 AS expiry FROM " + table.beside("keys").sql()
                + " ARRAY JOIN marks AS m WHERE expiry > " + Sql.NOW;
    }

    @Override
    public void requireRoomForKeys(String keys) {
        long fullest = sizes(byBucket(keys)).values().stream()
                .mapToLong(Long::longValue)
                .max()
                .orElse(0);
        if (fullest >= KeeperKeys.BUCKET_BYTES) {
            throw StoreException.refused("The finished keys do not fit under protocol=keeper: the fullest of its "
                    + KeeperKeys.BUCKETS + " buckets would have " + fullest + " bytes, and may have "
                    + KeeperKeys.BUCKET_BYTES + ". Nothing was changed. Shorten retention, and let some expire");
        }
    }

    private static String byBucket(String keys) {
        return "SELECT toUInt32(CRC32(name) % " + KeeperKeys.BUCKETS
                + ") AS part, part AS bucket, groupArray((name, expiry)) AS marks, sum(length(name) + 10) AS bytes FROM ("
                + keys
                + ") GROUP BY part";
    }

    @Override
    public void takeStates(String states) {
        String rows =
                "SELECT CRC32(name) AS part, name, value, 2 * length(name) + length(assumeNotNull(value)) AS bytes FROM ("
                        + states + ")";
        insertInParts(table.beside("state"), "name", "0, 1, value", rows);
    }

    @Override
    public void takeKeys(String keys) {
        insertInParts(table.beside("keys"), "bucket", "marks", byBucket(keys));
    }

    /** Keeper drops the connection on a request of over a megabyte. {@code rows} has the columns part and bytes. Only missing rows are inserted, so a slow copy replaces none. */
    private void insertInParts(TableName into, String key, String columns, String rows) {
        List<Long> firstParts = new ArrayList<>();
        long bytes = BYTES_PER_STATEMENT;
        for (Map.Entry<Long, Long> part : sizes(rows).entrySet()) {
            bytes += part.getValue() + BYTES_PER_NODE;
            if (bytes > BYTES_PER_STATEMENT) {
                firstParts.add(part.getKey());
                bytes = part.getValue() + BYTES_PER_NODE;
            }
        }
        firstParts.add(Long.MAX_VALUE);
        for (int i = 1; i < firstParts.size(); i++) {
            server.execute(
                    "INSERT INTO " + into.sql() + " SELECT " + key + ", " + columns + " FROM (" + rows
                            + ") WHERE part >= " + firstParts.get(i - 1) + " AND part < " + firstParts.get(i) + " AND "
                            + key + " NOT IN (SELECT " + key + " FROM " + into.sql() + ") AND " + whileClosed(),
                    STRICT);
        }
    }

    private Map<Long, Long> sizes(String rows) {
        return server
                .query(
                        "SELECT toInt64(part), toInt64(bytes) FROM (" + rows + ")",
                        row -> Map.entry(row.getLong(1), row.getLong(2)))
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, Long::sum, TreeMap::new));
    }
}
