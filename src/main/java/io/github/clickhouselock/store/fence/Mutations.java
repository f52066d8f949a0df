package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.GuardedMutations;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds, follows and ends the mutations that carry certain guards. One whose guard is false blocks its table for ever. */
final class Mutations {
    private static final Logger LOG = LoggerFactory.getLogger(Mutations.class);

    private final Loop loop;
    private final Jdbc jdbc;
    private final FenceGrants grants;
    private final EveryServer servers;
    /** The commands of all unfinished mutations that carry a guard. */
    private final Batcher<String, List<String>> unfinished;

    Mutations(Loop loop, Jdbc jdbc, FenceGrants grants) {
        this.loop = loop;
        this.jdbc = jdbc;
        this.grants = grants;
        // A user who only locks and loads sends no guarded mutation, and needs no grant to see them.
        servers = new EveryServer(loop, jdbc, "mutation", (name, denial) -> grants.failIfRequired(denial));
        unfinished = new Batcher<>(loop, name -> "", this::readUnfinished);
    }

    /** Completes when none of them is listed or can change a part any more. Their guards must be false already. */
    CompletableFuture<Void> end(Guards guards) {
        return guards.inParts(part -> servers.visit(
                part.name(),
                session -> view(session, part),
                (server, view) -> killUntilGone(server, part, view, true, giveUpAt())));
    }

    /** Removes those that were sent with a false guard, and so never ran. If there is none it takes one shared look. */
    CompletableFuture<Void> clear(Guards guards) {
        return unfinished
                .submit(guards.name())
                .thenCompose(commands ->
                        commands.stream().anyMatch(guards::mayBeIn) ? findAndClear(guards) : completedFuture(null));
    }

    private CompletableFuture<List<String>> readUnfinished(List<String> names) {
        return servers.visitThoseUp(
                        names.get(0), MutationView::readUnfinished, (server, commands) -> completedFuture(null))
                .thenApply(found -> found.stream().flatMap(List::stream).toList());
    }

    private CompletableFuture<Void> findAndClear(Guards guards) {
        return guards.inParts(part -> servers.visitThoseUp(
                part.name(),
                session -> MutationView.read(session, List.of(), part),
                (server, view) -> view.doomed().isEmpty()
                        ? completedFuture(null)
                        : lookAndKill(server, part, false, giveUpAt())));
    }

    /**
     * Of the mutations with one of {@code own}. Those with one of {@code earlier} are cleared out of their way.
     *
     * @param needsFinished false if the finished ones matter only beside an unfinished one
     */
    CompletableFuture<GuardedMutations.Progress> progress(Guards own, Guards earlier, boolean needsFinished) {
        String query = "SELECT concat(database, '.', table, ' ', mutation_id), is_done, latest_fail_reason, toUInt8("
                + own.ofClaimsIn("command") + ") AS own FROM system.mutations WHERE (own OR (NOT is_done AND "
                + earlier.anyIn("command") + "))";
        return servers.visit(
                        own.name(),
                        session -> needsFinished || MutationView.mayHaveUnfinished(session, own, earlier)
                                ? list(session, query)
                                : List.<Listed>of(),
                        (server, listed) -> listed.stream().allMatch(Listed::own)
                                ? completedFuture(null)
                                : lookAndKill(server, earlier, false, giveUpAt()))
                .thenApply(found -> progressOf(
                        found.stream().flatMap(List::stream).filter(Listed::own).toList()));
    }

    private record Listed(String name, boolean done, String failure, boolean own) {}

    private static List<Listed> list(Session session, String query) throws SQLException {
        return session.query(
                query, row -> new Listed(row.getString(1), row.getInt(2) == 1, row.getString(3), row.getInt(4) == 1));
    }

    private static GuardedMutations.Progress progressOf(List<Listed> own) {
        return new GuardedMutations.Progress(
                own.stream().filter(each -> !each.done()).map(Listed::name).collect(Collectors.toSet()),
                own.stream().filter(Listed::done).map(Listed::name).collect(Collectors.toSet()),
                // A mutation also shows the failure of an earlier one that it was tried together with.
                own.stream()
                        .filter(each -> !each.done()
                                && !each.failure().isEmpty()
                                && !each.failure().contains(Guard.MESSAGE))
                        .map(each -> each.failure().lines().findFirst().orElse(""))
                        .findFirst()
                        .orElse(""));
    }

    private long giveUpAt() {
        return loop.nanoTime() + GuardedStatements.LONGEST_ENDING;
    }

    private MutationView view(Session session, Guards guards) throws SQLException {
        List<MutationView.Rewrite> rewrites = List.of();
        try {
            rewrites = MutationView.readRewrites(session);
        } catch (SQLException e) {
            if (!FenceGrants.isDenial(Failures.code(e)) || grants.areRequired()) {
                throw e;
            }
        }
        return rewrites.isEmpty() && !MutationView.mayHaveUnfinished(session, guards)
                ? new MutationView(rewrites, List.of())
                : MutationView.read(session, rewrites, guards);
    }

    private CompletableFuture<Void> lookAndKill(
            Connections server, Guards guards, boolean awaitsRewrites, long giveUpAt) {
        return jdbc.runOn(server, session -> view(session, guards))
                .thenCompose(view -> killUntilGone(server, guards, view, awaitsRewrites, giveUpAt));
    }

    private CompletableFuture<Void> killUntilGone(
            Connections server, Guards guards, MutationView view, boolean awaitsRewrites, long giveUpAt) {
        if (view.doomed().isEmpty() && !(awaitsRewrites && view.hasRewriteOfKilledMutation())) {
            return completedFuture(null);
        }
        if (loop.nanoTime() - giveUpAt > 0) {
            throw StoreException.unavailable("A mutation that may be of an earlier holder of lock "
                    + Text.quote(guards.name()) + " is still running; see system.mutations and system.merges");
        }
        return kill(server, guards, view.killable())
                .thenCompose(sent -> loop.after(GuardedStatements.POLL))
                .thenCompose(paused -> lookAndKill(server, guards, awaitsRewrites, giveUpAt));
    }

    private CompletableFuture<Boolean> kill(Connections server, Guards guards, List<MutationView.Mutation> mutations) {
        if (mutations.isEmpty()) {
            return completedFuture(false);
        }
        String keys = mutations.stream()
                .map(MutationView.Mutation::key)
                .distinct()
                .collect(Collectors.joining(",", "[", "]"));
        return jdbc.runOn(server, session -> {
                    // With the guard once more, because tables can change names and ids start anew in each.
                    session.execute("KILL MUTATION WHERE has(" + keys + ", (database, table, mutation_id)) AND "
                            + guards.anyIn("command") + " ASYNC" + Session.PINNED);
                    mutations.forEach(mutation -> LOG.warn(
                            "Ended mutation {} of table {}, whose holder no longer has lock {}. It may have changed some of its rows",
                            Text.quote(mutation.id()),
                            mutation.table(),
                            Text.quote(guards.name())));
                    return true;
                })
                .exceptionally(failure -> {
                    throw FenceGrants.ofKill(
                            failure,
                            "A mutation of an earlier holder of lock " + Text.quote(guards.name()) + " blocks table "
                                    + mutations.get(0).table() + ". Run KILL MUTATION for "
                                    + Text.quote(mutations.get(0).id())
                                    + ", or grant the lock's user ALTER DELETE and ALTER UPDATE on that table");
                });
    }
}
