package io.github.clickhouselock.store.keeper;

import static io.github.clickhouselock.store.keeper.KeeperMove.CLOSED;
import static io.github.clickhouselock.store.keeper.KeeperMove.IS_CLOSED;
import static io.github.clickhouselock.store.keeper.KeeperMove.STRICT;
import static java.util.stream.Collectors.groupingBy;

import io.github.clickhouselock.store.keeper.BucketClaim.State;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.DeadClaims;
import io.github.clickhouselock.store.table.Movable;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** In a closed row they follow the note, where no client reads them. */
public record KeeperDeadClaims(Server server, TableName table) implements DeadClaims {
    /** One update opens all rows. As in any full row, the oldest news gives way. */
    private static final int BYTES_PER_ROW = Movable.BYTES_PER_STATEMENT / Bucket.COUNT;

    @Override
    public List<Dead> read() {
        return server
                .query(
                        "SELECT locks, " + Sql.NOW + " FROM " + table.sql(),
                        row -> unseenDead(row.getString(1), row.getLong(2)))
                .stream()
                .flatMap(List::stream)
                .toList();
    }

    private static List<Dead> unseenDead(String locks, long now) {
        Stream<BucketClaim> items = locks.startsWith(CLOSED)
                ? Stream.of(locks.split("\\|", -1)).skip(3).map(BucketClaim::decode)
                : new BucketDraft(Bucket.decode(0, locks, now)).items().stream();
        return items.filter(item -> item.isUnseenDead() && !item.isTrace())
                .map(item -> new Dead(
                        item.name(),
                        item.id(),
                        item.owner(),
                        item.since(),
                        item.expiresAt(),
                        item.token(),
                        item.state() == State.REPORTED))
                .toList();
    }

    @Override
    public void add(List<Dead> claims) {
        if (claims.isEmpty()) {
            return;
        }
        Map<String, Dead> byId = new LinkedHashMap<>();
        Stream.concat(read().stream(), claims.stream()).forEach(claim -> byId.put(claim.id(), claim));
        byId.values().stream()
                .sorted(Comparator.comparingLong(Dead::expiresAt).reversed())
                .collect(groupingBy(claim -> Bucket.of(claim.name())))
                .forEach((bucket, newestFirst) -> server.execute(
                        "ALTER TABLE " + table.sql() + " UPDATE locks = concat('" + CLOSED
                                + "', splitByChar('|', locks)[3], " + Sql.literal(encode(newestFirst))
                                + ") WHERE bucket = " + bucket + " AND " + IS_CLOSED,
                        STRICT));
    }

    private static String encode(List<Dead> claims) {
        StringBuilder items = new StringBuilder();
        for (Dead claim : claims) {
            if (items.length() < BYTES_PER_ROW) {
                items.append('|').append(item(claim).encode());
            }
        }
        return items.toString();
    }

    private static BucketClaim item(Dead claim) {
        State state = claim.reported() ? State.REPORTED : State.DEAD;
        return new BucketClaim(
                claim.name(), claim.id(), claim.owner(), state, claim.expiresAt(), 0, claim.since(), claim.token(), 1);
    }
}
