package io.github.clickhouselock.load;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finishes what earlier holders of a table's lock have committed. */
record Recovery(Home home, TableLock lock) {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);
    /** No such table, no such database, and no definition on the disk. */
    private static final Set<Integer> NOT_THERE = Set.of(Server.NO_SUCH_TABLE, 81, 390);

    private static final int MOST_ROUNDS = 100;
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(30);

    /** What is left of a load, and whether its target has been dropped. */
    record Inspection(Findings findings, boolean lostItsTarget) {}

    /** Returns a survey that shows nothing left to finish. */
    Home.Survey finishAll(Home.Question question) throws InterruptedException {
        Map<TableName, List<StoreException>> failures = new HashMap<>();
        for (int round = 0; round < MOST_ROUNDS; round++) {
            Home.Survey survey = home.survey(question);
            // So that a holder who has been succeeded learns no name that its successor made.
            lock.requireValid();
            List<Workspace> stopped = survey.where(Workspace::stoppedBeforeCommit);
            // The latest holder's first: an older one beside it was committed late, and nothing of it has been
            // published.
            Optional<Workspace> due = survey.where(Workspace::isDue).stream()
                    .max(Comparator.comparing(
                            Workspace::plan,
                            Comparator.comparingLong(Plan::token).thenComparingLong(Plan::version)));
            if (!stopped.isEmpty()) {
                stopped.forEach(home::discardStaged);
            } else if (due.isPresent()) {
                finish(due.get(), failures.computeIfAbsent(due.get().stem(), first -> new ArrayList<>()));
            } else {
                return survey;
            }
        }
        throw StoreException.unavailable("The earlier loads into " + question.target()
                + " could not all be finished; see: clickhouse-lock loads list");
    }

    private void finish(Workspace found, List<StoreException> failures) throws InterruptedException {
        Workspace workspace = takeOver(found).orElse(null);
        if (workspace == null) {
            return;
        }
        Inspection inspection = inspect(workspace);
        Findings findings = inspection.findings();
        boolean partlyIn = findings.partlyIn() || workspace.plan().remainder().partlyIn();
        String doubt = doubt(workspace, inspection, failures);
        if (doubt == null) {
            try {
                new Replanner(home, workspace, false)
                        .finish(new Publisher(home, lock), findings.left(), partlyIn, false);
                LOG.info(
                        "Finished the {}, which {} had committed",
                        workspace.load().describe(),
                        Text.oneLine(workspace.load().owner()));
                return;
            } catch (Replanner.Obstacle obstacle) {
                doubt = String.valueOf(obstacle.getMessage());
            } catch (StoreException e) {
                if (Decisions.isTransient(e)) {
                    throw e;
                }
                failures.add(e);
                return;
            }
        }
        // For good: only an operator's word ends it.
        List<String> undecided =
                findings.undecided().isEmpty() || inspection.lostItsTarget() ? findings.kept() : findings.undecided();
        Workspace doubtful = workspace.having(workspace
                .plan()
                .having(
                        workspace.plan().remainder().having(findings.left(), partlyIn),
                        new Plan.Doubt(doubt, undecided)));
        new Publisher(home, lock).store(doubtful);
        LOG.error("{}", doubtful.doubt());
    }

    private static @Nullable String doubt(Workspace workspace, Inspection inspection, List<StoreException> failures) {
        if (inspection.lostItsTarget()) {
            return "its table was dropped before it was finished";
        }
        if (!inspection.findings().undecided().isEmpty()) {
            return inspection.findings().left().get(0).appends()
                    ? "it was cut short, as when the server is restarted, and its tables no longer show whether some of its parts arrived"
                    : "it was cut short, and its partitions have changed since, so publishing it could erase newer rows";
        }
        // A dataSource's driver sends a statement again if its reply is lost, and that may fail the second time.
        return failures.size() > Math.max(1, workspace.plan().moves().size())
                ? "it can no longer be published (" + Failures.detail(failures.get(failures.size() - 1)) + ")"
                : null;
    }

    /**
     * Every statement that publishes names the head. Renaming it fails those that are still on their way, even under this
     * same lease, and those that are running are waited for. Empty if the load turns out to be over, and is dropped.
     */
    Optional<Workspace> takeOver(Workspace found) throws InterruptedException {
        Publisher publisher = new Publisher(home, lock);
        Workspace renamed = publisher.rename(found);
        // In hex, or this statement would find itself.
        String running = "SELECT 1 FROM system.processes WHERE position(query, "
                + Sql.hex(Sql.identifier(found.stem().table()).replace("`", ""))
                + ") > 0 AND query_kind NOT IN ('Select', 'Drop') AND " + Home.stillHas(renamed);
        Polling.until(
                LONGEST_DRAIN,
                "A statement of the " + found.load().describe() + " is still running; see system.processes",
                () -> home.server().query(running, row -> true).isEmpty());
        // One of those may have stored another plan.
        Home.Survey survey = home.survey(Home.Question.about(found.load().target(), found.ids()));
        Workspace workspace = survey
                .where(each -> each.stem().equals(renamed.stem()) && Objects.equals(each.head(), renamed.head()))
                .stream()
                .findFirst()
                .orElseThrow(() -> StoreException.unavailable(
                        "Another node has taken over the " + found.load().describe()));
        if (Decisions.isOver(workspace.plan(), survey::last)) {
            publisher.drop(workspace);
            return Optional.empty();
        }
        return workspace.isInDoubt() == found.isInDoubt() ? Optional.of(workspace) : Optional.empty();
    }

    /** It also drops the staged parts that have arrived, so that they cannot be moved again. */
    Inspection inspect(Workspace workspace) throws InterruptedException {
        List<Plan.Move> moves = new ArrayList<>();
        Set<TableName> existing = new HashSet<>();
        boolean lostItsTarget = false;
        for (Plan.Move move : workspace.plan().moves()) {
            Described table =
                    Described.byIdentity(home, move.into(), move.identity()).orElse(null);
            if (table == null) {
                requireDropped(move.into());
            }
            if (table != null) {
                moves.add(new Plan.Move(
                        move.appends(), move.source(), table.name(), move.identity(), move.views(), move.partitions()));
                existing.add(table.name());
            } else if (workspace.isOfTarget(move)) {
                moves.add(move);
                lostItsTarget = true;
            }
            // A view's table that is gone takes nothing. One that was made anew is fed as a new view's is.
        }
        Parts parts = new Parts(home, workspace);
        Findings findings = parts.findings(moves, existing);
        lock.requireValid();
        findings.arrived().forEach(parts::dropStaged);
        new Publisher(home, lock)
                .makeReplacementLast(
                        workspace,
                        moves.stream()
                                .filter(move -> existing.contains(move.into()))
                                .toList());
        return new Inspection(findings, lostItsTarget);
    }

    /** A table is not listed either while it is detached, or hidden from this user. */
    private void requireDropped(TableName table) {
        Grants.require(home, "SELECT, INSERT ON " + table.sql());
        if (Described.byName(home, table).isPresent()) {
            return;
        }
        try {
            home.server().query("SHOW CREATE TABLE " + table.sql(), row -> true);
        } catch (StoreException e) {
            if (NOT_THERE.contains(e.code())) {
                return;
            }
            throw e;
        }
        throw StoreException.unavailable(
                "Table " + table + " is detached, and a load has rows for it. Attach it, or drop it");
    }
}
