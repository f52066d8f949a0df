package io.github.clickhouselock.load.run;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Obstacle;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finishes what earlier holders of a table's lock have committed. */
public record Recovery(LoadStore store, TableLock lock) {
    private static final Logger LOG = LoggerFactory.getLogger(LoadAttempt.LOGGER);
    private static final int MOST_ROUNDS = 100;

    /** What is left of a load, and whether its target has been dropped. */
    record Inspection(Findings findings, boolean lostItsTarget, List<Look> looks) {
        /** For a load in doubt, whose plan has only what was left. Another load may since have made a replacement look as if it had happened. */
        Inspection withReplacementsLeft() {
            List<Plan.Move> replacements = looks.stream()
                    .map(Look::move)
                    .filter(move -> !move.appends())
                    .toList();
            Stream<String> names = replacements.stream()
                    .flatMap(move -> move.partitions().keySet().stream().map(id -> Findings.nameOf(move.source(), id)));
            return new Inspection(
                    new Findings(
                            Stream.concat(
                                            replacements.stream(),
                                            findings.left().stream().filter(Plan.Move::appends))
                                    .toList(),
                            findings.arrived(),
                            findings.undecided(),
                            Stream.concat(names, findings.kept().stream())
                                    .distinct()
                                    .toList(),
                            findings.partlyIn(),
                            findings.next()),
                    lostItsTarget,
                    looks);
        }

        List<Part> stillStaged(int source) {
            return looks.stream()
                    .filter(look -> look.move().source() == source)
                    .flatMap(look -> look.staged().stream())
                    .filter(part -> part.hasLiveRows()
                            && !findings.arrived()
                                    .getOrDefault(source, List.of())
                                    .contains(part))
                    .toList();
        }
    }

    /** Returns a survey that shows nothing left that this node can finish. */
    public Survey finishAll(Question question) throws InterruptedException {
        Map<TableName, List<StoreException>> failures = new HashMap<>();
        Set<TableName> postponed = new HashSet<>();
        for (int round = 0; round < MOST_ROUNDS; round++) {
            Survey survey = store.survey(question);
            // So that a holder who has been succeeded learns no name that its successor made.
            lock.requireValid();
            List<Workspace> stopped = survey.where(Workspace::stoppedBeforeCommit);
            // The latest holder's first: an older one beside it was committed late, and nothing of it has been
            // published.
            Optional<Workspace> due = survey.where(each -> each.isDue() && !postponed.contains(each.stem())).stream()
                    .max(Comparator.comparing(
                            Workspace::plan,
                            Comparator.comparingLong(Plan::token).thenComparingLong(Plan::version)));
            if (!stopped.isEmpty()) {
                stopped.forEach(upload -> Sweeper.discard(store, upload));
            } else if (due.isPresent()) {
                Workspace found = due.get();
                try {
                    finish(found, failures.computeIfAbsent(found.stem(), first -> new ArrayList<>()));
                } catch (OutOfReach e) {
                    postponed.add(found.stem());
                    store.postpone(found, String.valueOf(e.getMessage()));
                }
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
        if (workspace.isSharded()) {
            if (new ShardedRecovery(store, lock, workspace).finish()) {
                logFinished(workspace);
            }
            return;
        }
        Inspection inspection = inspect(workspace);
        Findings findings = inspection.findings();
        if (findings.next() == Findings.Next.REPEAT_STEP) {
            store.repeatStep(lock, workspace);
            return;
        }
        boolean partlyIn = findings.partlyIn() || workspace.plan().remainder().partlyIn();
        String doubt = doubt(workspace, inspection, failures);
        if (doubt == null) {
            try {
                new Replanner(store, lock, workspace)
                        .finish(findings.left(), partlyIn, findings.next() == Findings.Next.STAGE_ANEW, null);
                logFinished(workspace);
                return;
            } catch (Obstacle obstacle) {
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
        store.store(lock, doubtful);
        if (!workspace.isShare()) {
            LOG.error("{}", doubtful.doubt());
        }
    }

    private static void logFinished(Workspace workspace) {
        if (!workspace.isShare()) {
            LOG.info(
                    "Finished the {}, which {} had committed",
                    workspace.load().describe(),
                    Text.oneLine(workspace.load().owner()));
        }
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

    /** Ends earlier statements, even those under this same lease. Empty if the load turns out to be over, and is dropped. */
    Optional<Workspace> takeOver(Workspace found) throws InterruptedException {
        Workspace renamed = new Publisher(store, lock).fence(found);
        // One of them may have stored another plan.
        Survey survey = store.survey(Question.about(found.load().target(), found.ids()));
        Workspace workspace = survey
                .where(each -> each.stem().equals(renamed.stem()) && Objects.equals(each.head(), renamed.head()))
                .stream()
                .findFirst()
                .orElseThrow(() -> StoreException.unavailable(
                        "Another node has taken over the " + found.load().describe()));
        if (Decisions.isOver(workspace, survey)) {
            if (workspace.isOnReplicas()) {
                store.record(lock, workspace.load().target(), new LedgerChange.Repeated(workspace));
            }
            store.drop(workspace);
            return Optional.empty();
        }
        return workspace.needsOperator() == found.needsOperator() ? Optional.of(workspace) : Optional.empty();
    }

    /** It also drops the staged parts that have arrived, so that they cannot be moved again. */
    Inspection inspect(Workspace workspace) throws InterruptedException {
        // A view's table that is gone takes nothing. One that was made anew is fed as a new view's is.
        List<Look> looks = store.arrivals(workspace).stream()
                .filter(look -> look.table() != null || workspace.isOfTarget(look.move()))
                .toList();
        Findings findings = Findings.of(looks);
        if (findings.next() == Findings.Next.WAIT) {
            throw new OutOfReach(
                    "it was cut short, and this replica cannot fetch all that has been attached since. Start the replica that is down");
        }
        lock.requireValid();
        findings.arrived().forEach((source, parts) -> store.dropStaged(workspace, source, parts));
        return new Inspection(findings, looks.stream().anyMatch(look -> look.table() == null), looks);
    }
}
