package io.github.clickhouselock.store.choice;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.choice.Candidate.Kind;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.keeper.KeeperSchema;
import io.github.clickhouselock.store.queue.QueueSchema;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.ServerFacts;
import io.github.clickhouselock.store.table.TableShape;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Finds the cluster's choice for a lock table, or has it made. Any statement may be the last or be sent again: a client
 * goes only by a choice that it has read from its server's own {@link ChoiceTable}, which never changes.
 */
public final class Election {
    private static final String TAKING_PART = "CREATE TABLE and SELECT on %s, TABLE ENGINE ON ReplicatedMergeTree,"
            + " TABLE ENGINE ON KeeperMap, SELECT ON system.clusters and REMOTE ON *.*";
    /** Behind a balancer, the server that answers may not be one that has joined. */
    private static final int MOST_ROUNDS = 6;

    private final Database database;
    private final boolean wantsKeeper;

    /** {@code wantsKeeper} if the client can use no other protocol. */
    public Election(Database database, boolean wantsKeeper) {
        this.database = database;
        this.wantsKeeper = wantsKeeper;
    }

    public CompletableFuture<Verdict> verdict() {
        return database.jdbc()
                .run(this::settled)
                .thenCompose(known -> known.isPresent()
                        ? completedFuture(known.get())
                        : listedServers().thenCompose(listed -> database.jdbc().run(session -> hold(session, listed))));
    }

    /** How many servers can have a table of their own under {@code keeper}, as far as this one knows. */
    public long servers(Session session) throws SQLException {
        Surroundings around = new Surroundings(session, lockTable(session));
        return Math.max(
                around.joined(),
                around.clusters().stream().mapToLong(Map.Entry::getValue).max().orElse(1));
    }

    private TableName lockTable(Session session) throws SQLException {
        return database.locate(session, database.lockTable());
    }

    /** Empty if this server has yet to join the choice. */
    private Optional<Verdict> settled(Session session) throws SQLException {
        TableName name = lockTable(session);
        Candidate own = Candidate.glance(session, name);
        if (own.hasJoined()) {
            return Optional.of(obey(session, name, own, own.choice(name)));
        }
        boolean isKeeper = wantsKeeper || own.table() == Kind.KEEPER;
        if (!own.canBeReplica() && isKeeper) {
            return Optional.of(Verdict.unopposed(true));
        }
        // Cloud allows no queue table, so there is nothing to choose from.
        if (own.table() != Kind.QUEUE && ServerFacts.isCloud(session)) {
            return Optional.of(Verdict.unopposed(true));
        }
        Surroundings around = new Surroundings(session, name);
        if (!hasKeeper(around)) {
            if (isKeeper) {
                throw StoreException.refused("ClickHouse " + Failures.ENABLE_KEEPER_MAP);
            }
            requireNoCluster(around, name);
            return Optional.of(Verdict.unopposed(false));
        }
        return own.canBeReplica()
                ? Optional.empty()
                : Optional.of(Verdict.unopposed(
                        own.table() == Kind.NONE && voter(around).createKeeperTable()));
    }

    private boolean hasKeeper(Surroundings around) throws SQLException {
        try {
            return around.hasKeeper();
        } catch (SQLException e) {
            // A client with several servers tries the next.
            if (wantsKeeper || Failures.code(e) != ErrorCodes.KEEPER_FAILED) {
                throw e;
            }
            throw StoreException.unavailable(
                    "This server's Keeper does not answer, so it cannot agree with the others on"
                            + " who grants the locks of table " + around.lockTable()
                            + ". Start Keeper; or, if this server is"
                            + " meant to have locks of its own, set protocol=queue. It said: " + Failures.detail(e));
        }
    }

    // One server must need no grant for this, so a user who may not look goes on.
    private static void requireNoCluster(Surroundings around, TableName name) throws SQLException {
        try {
            for (Map.Entry<String, Long> cluster : around.clusters()) {
                throw StoreException.refused("This server is one of " + cluster.getValue() + " in cluster "
                        + Text.quote(cluster.getKey()) + ", and has no Keeper through which they could agree on table "
                        + name + ", so each would grant the same lock. Point every client at one server and set"
                        + " protocol=queue, or give the servers a Keeper and a keeper_map_path_prefix");
            }
        } catch (SQLException e) {
            if (Failures.code(e) != ErrorCodes.ACCESS_DENIED) {
                throw e;
            }
        }
    }

    /** Those of {@code serverUrl} that answer, since the servers may not know each other. */
    private CompletableFuture<List<Candidate>> listedServers() {
        List<Candidate> answers = new ArrayList<>();
        List<Connections> servers = database.jdbc().eachServer();
        if (servers.size() == 1) {
            return completedFuture(answers);
        }
        return CompletableFuture.allOf(servers.stream()
                        .map(server -> database.jdbc()
                                .runOn(server, session -> {
                                    TableName name = lockTable(session);
                                    return Candidate.of(session, name, new Surroundings(session, name).address());
                                })
                                .thenAccept(answers::add))
                        .toArray(CompletableFuture<?>[]::new))
                .handle((all, someAreDown) -> List.copyOf(answers));
    }

    private Verdict hold(Session session, List<Candidate> listed) throws SQLException {
        TableName name = lockTable(session);
        try {
            return hold(session, name, listed);
        } catch (SQLException e) {
            if (Failures.code(e) != ErrorCodes.ACCESS_DENIED) {
                throw e;
            }
            throw StoreException.refused("This server has a Keeper, so it must agree with the others on who grants the"
                    + " locks of table " + name + ", and this user may not take part. Grant it "
                    + TAKING_PART.formatted(ChoiceTable.nameFor(name))
                    + ". If this server is meant to have locks of its own, set protocol=queue. It said: "
                    + Failures.detail(e));
        }
    }

    private Verdict hold(Session session, TableName name, List<Candidate> listed) throws SQLException {
        Surroundings around = new Surroundings(session, name);
        String address = around.address();
        ChoiceTable table = ChoiceTable.of(session, name);
        Voter voter = voter(around);
        Choice proposal = null;
        for (int round = 0; round < MOST_ROUNDS; round++) {
            Candidate own = Candidate.of(session, name, address);
            if (own.hasJoined()) {
                return obey(session, name, own, own.choice(name));
            }
            requireUsable(session, name, own);
            own = own.withItsUse(session, name);
            if (proposal == null) {
                proposal = voter.vote(own, address, listed).orElse(null);
            }
            if (proposal != null) {
                proposal = propose(session, table, own, proposal);
            }
        }
        throw StoreException.unavailable("Table " + ChoiceTable.nameFor(name)
                + " was created, but is not on every server yet, or is hidden from this user; grant SELECT on it");
    }

    private Voter voter(Surroundings around) {
        return new Voter(around, wantsKeeper, database.create());
    }

    /** A table that no client could use must not fix the choice. */
    private void requireUsable(Session session, TableName name, Candidate own) throws SQLException {
        if (own.table() == Kind.OTHER
                || own.isClosed()
                || (wantsKeeper && own.table() == Kind.QUEUE && !own.isInUse())) {
            for (TableShape shape : session.query(TableShape.query(name), TableShape.reader(name, null))) {
                shape.requireFit(wantsKeeper ? new KeeperSchema() : new QueueSchema(), database.lockSchemas());
            }
        }
    }

    /** Returns what to propose if this server has not joined yet. */
    private Choice propose(Session session, ChoiceTable table, Candidate own, Choice proposal) throws SQLException {
        if (!database.create()) {
            throw StoreException.refused("This server has a Keeper, so it must agree with the others on who grants the"
                    + " locks, in table " + ChoiceTable.nameFor(table.lockTable())
                    + ". That does not exist or is hidden"
                    + " from this user, and createTable is false. If this server is meant to have locks of its own, set"
                    + " protocol=queue. Otherwise create it with: " + table.ddl(proposal));
        }
        Optional<Choice> first = table.propose(session, proposal);
        if (first.isPresent()) {
            // It stays out, so that dropping the others' tables is enough to choose again.
            Loser loser = new Loser(table.lockTable(), own, first.get());
            if (!first.get().admits(own) && loser.wasOverlooked()) {
                throw loser.refuse(session);
            }
        }
        return first.orElse(proposal);
    }

    private Verdict obey(Session session, TableName name, Candidate own, Choice choice) throws SQLException {
        if (!choice.admits(own)) {
            throw new Loser(name, own.withItsUse(session, name), choice).refuse(session);
        }
        if (wantsKeeper && !choice.isKeeper()) {
            throw StoreException.refused(
                    "This client sets protocol=keeper or lists several servers. " + choice.elsewhere(name));
        }
        return new Verdict(choice.isKeeper(), choice.isKeeper() ? null : choice.grantor(name), true);
    }
}
