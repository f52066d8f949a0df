package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.choice.Candidate.Kind;
import io.github.clickhouselock.store.keeper.KeeperSchema;
import io.github.clickhouselock.store.queue.QueueSchema;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Works out what one client should propose, from what the servers have. */
record Voter(Surroundings around, boolean wantsKeeper, boolean mayCreate) {
    /** Empty if its own server has changed, and must be looked at again. {@code address} is an expression. */
    Optional<Choice> vote(Candidate own, String address, List<Candidate> listed) throws SQLException {
        if (Ballot.isUnbeatable(own)) {
            return Ballot.vote(own, List.of(), false, wantsKeeper);
        }
        List<Candidate> members;
        try {
            members = around.members(address, false);
        } catch (SQLException e) {
            if (Failures.code(e) == 0 || Failures.code(e) == ErrorCodes.ACCESS_DENIED) {
                throw e;
            }
            if (wantsKeeper) {
                return Optional.of(among(own, reachableMembers(address), listed, false));
            }
            // If the server that cannot be asked has held locks under keeper, this one can see them too.
            if (own.table() == Kind.NONE && mayCreate && createKeeperTable()) {
                return Optional.empty();
            }
            throw StoreException.unavailable("Another server of this cluster may have table " + around.lockTable()
                    + " in use, and cannot be asked. Start it or mend remote_servers; or, if the table is new, set"
                    + " protocol=keeper. It said: " + Failures.detail(e));
        }
        return Optional.of(among(own, members, listed, !members.isEmpty()));
    }

    private Choice among(Candidate own, List<Candidate> members, List<Candidate> listed, boolean sawAll)
            throws SQLException {
        List<Candidate> others =
                Stream.concat(members.stream(), listed.stream()).toList();
        Optional<Choice> vote = others.stream()
                .filter(Candidate::hasJoined)
                .findFirst()
                .map(other -> other.choice(around.lockTable()))
                .or(() -> Ballot.vote(own, others, sawAll, wantsKeeper));
        if (vote.isPresent()) {
            return vote.get();
        }
        // Only a CREATE shows whether KeeperMap can run.
        return createKeeperTable() ? Choice.keeper(sawAll) : Choice.queueOn(own, sawAll);
    }

    private List<Candidate> reachableMembers(String address) throws SQLException {
        try {
            return around.members(address, true);
        } catch (SQLException e) {
            if (Failures.code(e) == 0) {
                throw e;
            }
            return List.of();
        }
    }

    /** False if the server has {@code KeeperMap} switched off and this client can do without, or a queue table came first. */
    boolean createKeeperTable() throws SQLException {
        TableName name = around.lockTable();
        String ddl = new KeeperSchema().ddl(name);
        if (!mayCreate) {
            throw StoreException.refused("Table " + name + " does not exist or is hidden from this user, and"
                    + " createTable is false. Create it with: " + ddl
                    + (wantsKeeper
                            ? ""
                            : " or, on the one server that is to grant, with: " + new QueueSchema().ddl(name)));
        }
        try {
            around.session().executeRepeatable(ddl.replaceFirst(" IF NOT EXISTS", "") + ChoiceTable.WITHOUT_WAITING);
            return true;
        } catch (SQLException e) {
            if (Failures.code(e) == ErrorCodes.TABLE_EXISTS) {
                return Candidate.glance(around.session(), name).table() != Kind.QUEUE;
            }
            if (wantsKeeper || !Failures.isKeeperMapOff(e)) {
                throw e;
            }
            return false;
        }
    }
}
