package io.github.clickhouselock.store.fence;

import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/**
 * One server's mutations, and the parts that it is rewriting for them.
 *
 * <p>A part that has passed its guard can still be replaced after {@code KILL MUTATION}, when the mutation is no longer
 * listed. So the fence waits for every rewrite that has lost its mutation, and kills no mutation whose rewrite it could
 * not recognise afterwards. It then needs no memory, and any client can go on where another has died.
 */
record MutationView(List<Rewrite> rewrites, List<Mutation> mutations) {
    /** A part on its way to this version, which is that of the last mutation that is being applied to it. */
    record Rewrite(TableName table, long version) {}

    /** One command of a mutation. It is {@code doomed} if it is unfinished and its guard is false. */
    record Mutation(TableName table, String id, List<Long> versions, boolean doomed) {
        String key() {
            return "(" + Sql.literal(table.database()) + "," + Sql.literal(table.table()) + "," + Sql.literal(id) + ")";
        }
    }

    static List<Rewrite> readRewrites(Session session) throws SQLException {
        return session.query(
                "SELECT database, table, toInt64OrZero(splitByChar('_', result_part_name)[-1]) FROM system.merges WHERE is_mutation",
                row -> new Rewrite(new TableName(row.getString(1), row.getString(2)), row.getLong(3)));
    }

    /** The commands of the unfinished mutations that carry any guard. This costs the server a third of an exact search. */
    static List<String> readUnfinished(Session session) throws SQLException {
        return session.query(
                "SELECT command FROM system.mutations WHERE NOT is_done AND " + Guards.anyGuardIn("command"),
                row -> row.getString(1));
    }

    static boolean mayHaveUnfinished(Session session, Guards... sets) throws SQLException {
        return readUnfinished(session).stream()
                .anyMatch(command -> Stream.of(sets).anyMatch(guards -> guards.mayBeIn(command)));
    }

    /** The rewrites are read first: one that starts later fails at its guard. */
    static MutationView read(Session session, List<Rewrite> rewrites, Guards guards) throws SQLException {
        String beingRewritten = rewrites.isEmpty()
                ? ""
                : " OR table IN "
                        + Sql.literals(rewrites.stream()
                                .map(rewrite -> rewrite.table().table())
                                .toList());
        return new MutationView(
                rewrites,
                session.query(
                        "SELECT database, table, mutation_id, arrayStringConcat(arrayMap(n -> toString(n), `block_numbers.number`), ' '),"
                                + " toUInt8(NOT is_done AND " + guards.anyIn("command")
                                + ") AS doomed FROM system.mutations WHERE (doomed" + beingRewritten + ")",
                        row -> new Mutation(
                                new TableName(row.getString(1), row.getString(2)),
                                row.getString(3),
                                Stream.of(row.getString(4).split(" ", -1))
                                        .filter(number -> !number.isEmpty())
                                        .map(Long::valueOf)
                                        .toList(),
                                row.getInt(5) == 1)));
    }

    List<Mutation> doomed() {
        return mutations.stream().filter(Mutation::doomed).toList();
    }

    /** Those that are not being applied together with a later mutation that stays. */
    List<Mutation> killable() {
        return doomed().stream()
                .filter(mutation -> rewrites.stream()
                        .noneMatch(rewrite -> rewrite.table().equals(mutation.table())
                                && mutation.versions().stream().anyMatch(version -> version < rewrite.version())
                                && mutationOf(rewrite).findAny().isPresent()
                                && mutationOf(rewrite).noneMatch(Mutation::doomed)))
                .toList();
    }

    boolean hasRewriteOfKilledMutation() {
        return rewrites.stream()
                .anyMatch(rewrite -> mutationOf(rewrite).findAny().isEmpty());
    }

    private Stream<Mutation> mutationOf(Rewrite rewrite) {
        return mutations.stream()
                .filter(mutation -> mutation.table().equals(rewrite.table())
                        && mutation.versions().contains(rewrite.version()));
    }
}
