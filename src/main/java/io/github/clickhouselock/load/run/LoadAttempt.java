package io.github.clickhouselock.load.run;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.Target;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One try at a load: it looks, uploads without the table's lock, and then commits and publishes with it. */
public final class LoadAttempt {
    /** The logger that users know. */
    public static final String LOGGER = "io.github.clickhouselock.load.Loader";

    private static final Logger LOG = LoggerFactory.getLogger(LOGGER);
    private static final int RECOVERIES = 2;

    private final LoadStore store;
    private final Locks locks;
    private final Target target;
    private final Terms terms;
    private final List<? extends Body> members;
    private final Function<Load, Stager> stagers;
    private final List<String> ids;
    private final Lookout lookout;
    private final SkipCheck skipCheck;
    private boolean isPublished;

    public record Terms(Mode mode, boolean ignoreViews, String owner) {}

    /** The ledger has changed for a member since the survey that the attempt rests on. Nothing has been done. */
    public static final class Overtaken extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private interface Work<T> {
        T run(Stager stager) throws InterruptedException;
    }

    /** The lookout is for all of the members' ids, and may be for more. */
    public LoadAttempt(Lookout lookout, Terms terms, List<? extends Body> members, Function<Load, Stager> stagers) {
        this.lookout = lookout;
        store = lookout.store;
        locks = lookout.locks;
        target = lookout.target;
        this.terms = terms;
        this.members = members;
        this.stagers = stagers;
        ids = Body.idsOf(members);
        skipCheck = new SkipCheck(store, target, terms.mode(), members);
    }

    public Load load(Survey first) {
        return new Load(target.name(), members.get(0).id(), terms.mode(), terms.owner(), first.now());
    }

    /**
     * False if it was skipped.
     *
     * @throws BadData if it is rejected
     * @throws InDoubt if an operator must decide on it, or on a load that is in its way
     * @throws UnknownOutcome if it failed in its commit or after it
     */
    public boolean run(Survey first) throws InterruptedException {
        Survey atStart = lookout.tidy(first);
        Load load = load(atStart);
        requireNotBlocked(atStart, load, List.of());
        if (isLoaded(atStart)) {
            return false;
        }
        return stageAndPublish(load, (survey, lock) -> {
            if (skipCheck.decide(survey, lock) == Skips.Next.SKIP) {
                return false;
            }
            members.forEach(member -> requireNotOvertaken(member, atStart, survey));
            return true;
        });
    }

    /**
     * Appends all members in one commit, unless the ledger knows some. It then does nothing, and returns for each of those
     * whether it is skipped. It fails as {@link #runAsSeen} does.
     */
    public Map<Body, Boolean> share(Survey first) throws InterruptedException {
        Survey atStart = lookout.tidy(first);
        Map<Body, Boolean> known = skipCheck.known(atStart);
        if (known.isEmpty()) {
            runAsSeen(atStart);
        }
        return known;
    }

    /**
     * For members that are due for as long as the ledger says of them what it did in this survey. It fails as {@link #run} does.
     *
     * @throws Overtaken if it no longer does
     * @throws Stager.Apart if they cannot be loaded together
     */
    public void runAsSeen(Survey atStart) throws InterruptedException {
        Load load = load(atStart);
        requireNotBlocked(atStart, load, List.of());
        stageAndPublish(load, (survey, lock) -> {
            if (ids.stream()
                    .anyMatch(
                            id -> survey.last(id).version() != atStart.last(id).version())) {
                throw new Overtaken();
            }
            if (members.stream().anyMatch(Body::hasChanged)) {
                throw new Stager.Apart();
            }
            return true;
        });
    }

    /** Uploads its one member as a load would, drops it, and returns its problems. */
    public List<String> check(Survey first) throws InterruptedException {
        List<String> problems = inWorkspace(load(first), Stager::check);
        skipCheck.requireNoOtherContent(first);
        return problems;
    }

    private boolean isLoaded(Survey survey) throws InterruptedException {
        if (!skipCheck.isWorthReading(survey)) {
            return false;
        }
        members.forEach(Body::read);
        Skips.Next next = skipCheck.decide(survey, null);
        if (next == Skips.Next.ASK) {
            try (TableLock lock = locks.lock(target.name())) {
                next = skipCheck.decide(lookout.finishEarlierLoads(lock), lock);
            }
        }
        return next == Skips.Next.SKIP;
    }

    private void requireNotBlocked(Survey survey, Load load, List<Plan.Move> moves) {
        for (Workspace doubtful : survey.where(Workspace::isInDoubt)) {
            if (Decisions.blocks(doubtful, load.mode(), ids, moves, target.ordered()::contains)) {
                throw new InDoubt(
                        (lookout.isSame(doubtful) ? "" : "The " + load.describe() + " must wait for another. ")
                                + doubtful.doubt());
            }
        }
    }

    /** {@code isStillDue} is asked under the table's lock. */
    private boolean stageAndPublish(Load load, BiPredicate<Survey, TableLock> isStillDue) throws InterruptedException {
        try {
            return stageAndPublish(load, isStillDue, members.stream().allMatch(Body::canBeReadAgain));
        } catch (Stager.StartOver closerLookNeeded) {
            return stageAndPublish(load, isStillDue, false);
        }
    }

    private boolean stageAndPublish(Load load, BiPredicate<Survey, TableLock> isStillDue, boolean mayStartOver)
            throws InterruptedException {
        return inWorkspace(load, stager -> {
            List<Feed> feeds = stager.fill(mayStartOver);
            try (TableLock lock = locks.lock(target.name())) {
                Survey survey = lookout.finishEarlierLoads(lock);
                requireNotBlocked(survey, load, List.of());
                if (survey.fingerprint() != target.definitions().fingerprint()) {
                    throw altered(target.name());
                }
                // Another node may have loaded it meanwhile.
                if (!isStillDue.test(survey, lock)) {
                    return false;
                }
                commitAndPublish(lock, plan(lock, stager, feeds, survey));
                return true;
            }
        });
    }

    private <T> T inWorkspace(Load load, Work<T> work) throws InterruptedException {
        Stager stager = stagers.apply(load);
        // Losing it stops nothing: if another node then drops the upload, its commit fails.
        Runnable signOff = locks.announce(stager.workspace());
        try {
            return work.run(stager);
        } finally {
            if (!isPublished) {
                discard(stager.workspace());
            }
            signOff.run();
        }
    }

    private Commit plan(TableLock lock, Stager stager, List<Feed> feeds, Survey survey) {
        Workspace staged = stager.workspace();
        Planner planner = new Planner(
                members.stream().map(member -> planned(member, survey)).toList(),
                survey,
                lock.token(),
                terms.ignoreViews());
        if (staged.isSharded()) {
            return new ShardedPublisher(store, lock).prepare(planner, staged, target.table(), stager.shares());
        }
        Plan plan = planner.plan(store, staged, feeds);
        requireNotBlocked(survey, staged.load(), plan.moves());
        return new Commit(
                staged.having(plan),
                committed ->
                        new Publisher(store, lock).publish(committed, target.name(), List.of(target.definitions())));
    }

    public static StoreException altered(TableName target) {
        return StoreException.unavailable("Table " + target
                + " or one of its views was altered during the upload, so nothing was loaded. Try again");
    }

    private static void requireNotOvertaken(Body member, Survey atStart, Survey now) {
        LedgerEntry last = now.last(member.id());
        if (last.loaded() && last.version() != atStart.last(member.id()).version()) {
            throw StoreException.unavailable("Other content with the id " + Text.quote(member.id())
                    + " was loaded during this upload, and may be newer. Try again");
        }
    }

    private static Plan.Member planned(Body member, Survey survey) {
        Tally tally = member.tally().orElseThrow();
        return new Plan.Member(
                member.id(),
                member.digest(),
                tally.rows(),
                member.bytes(),
                survey.last(member.id()).version(),
                tally.partitions());
    }

    private void commitAndPublish(TableLock lock, Commit commit) throws InterruptedException {
        try {
            commit.publish().run(new Publisher(store, lock).commit(commit.planned()));
        } catch (StoreException failure) {
            lookout.countOwn(1);
            if (!isInAfterRecovery(lock, commit.planned())) {
                throw new UnknownOutcome(commit.planned().load(), failure);
            }
            lookout.countOwn(-1);
        }
        isPublished = true;
    }

    private boolean isInAfterRecovery(TableLock lock, Workspace planned) throws InterruptedException {
        Plan plan = planned.plan();
        for (int tries = 0; tries < RECOVERIES; tries++) {
            try {
                Survey survey = new Recovery(store, lock).finishAll(Question.about(target.name(), plan.ids()));
                boolean isIn = plan.ids().stream()
                        .map(survey::last)
                        .allMatch(last -> last.loaded() && last.version() == plan.version());
                if (!isIn) {
                    requireNotBlocked(survey, planned.load(), List.of());
                }
                return isIn;
            } catch (StoreException again) {
                LOG.debug("Could not finish the {}", planned.load().describe(), again);
            }
        }
        return false;
    }

    private void discard(Workspace workspace) {
        boolean interrupted = Thread.interrupted();
        try {
            Sweeper.discard(store, workspace);
        } catch (StoreException e) {
            LOG.debug(
                    "The tables of the {} are left for the next load or cleanup",
                    workspace.load().describe(),
                    e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
