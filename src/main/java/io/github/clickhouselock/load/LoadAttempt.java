package io.github.clickhouselock.load;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.read.BadData;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One call of {@link Loader#load}: it looks, uploads without the table's lock, and then commits and publishes with it. */
final class LoadAttempt {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);
    /** Younger work of other ids is most likely alive, and is not worth a statement. */
    private static final long OLD = TimeUnit.SECONDS.toMicros(10);

    private static final int RECOVERIES = 2;

    private final LockClient client;
    private final Homes homes;
    private final LoadRequest request;
    private final List<Member> members;
    private final List<String> ids;
    private final @Nullable Lease callers;
    private final TableName target;
    private Home home;
    private Shape shape;
    /** The one that a rejection is recorded for. */
    private Member current;

    private boolean isPublished;

    LoadAttempt(LockClient client, Homes homes, LoadRequest request, List<LoadBody> bodies, @Nullable Lease callers)
            throws InterruptedException {
        this.client = client;
        this.homes = homes;
        this.request = request;
        this.callers = callers;
        members = bodies.stream().map(body -> new Member(request, body)).toList();
        ids = members.stream().flatMap(member -> member.ids.stream()).toList();
        current = members.get(0);
        target = homes.target(request.table);
        home = homes.of(target, request);
        shape = homes.shape(home, target, request);
    }

    private void requireUsableOptions() {
        UploadSettings.requireKnown(
                request.settings.keySet(), home.server().abilities().settings().keySet());
        if (!request.strict) {
            request.requireNoRules("strict=false");
        }
    }

    List<LoadResult> run() throws InterruptedException {
        requireUsableOptions();
        Home.Survey survey = lookAndTidy();
        Load load = new Load(target, current.id, request.mode, client.owner(), survey.now());
        try {
            requireNotBlocked(survey, load, List.of());
            return isLoaded(survey) ? skipped() : stageAndPublish(load, survey);
        } catch (BadData bad) {
            throw reject(
                    new Load(target, current.id, load.mode(), load.owner(), load.startedAt()),
                    String.valueOf(bad.getMessage()));
        }
    }

    private Home.Question question() {
        return new Home.Question(
                target, shape.root().identity(), ids, shape.watched().keySet());
    }

    /** It reads the shape again if that has changed. */
    private Home.Survey lookAfresh() throws InterruptedException {
        Home.Survey cached = home.survey(question());
        if (cached.fingerprint() != shape.fingerprint()) {
            homes.forget(target);
            home = homes.of(target, request);
            shape = homes.shape(home, target, request);
        }
        return cached.question().equals(question()) ? cached : home.survey(question());
    }

    private Home.Survey lookAndTidy() throws InterruptedException {
        Home.Survey first = lookAfresh();
        List<Workspace> suspect =
                first.where(other -> isSame(other) || first.now() - other.load().startedAt() > OLD);
        new Sweeper(home, client).sweep(suspect);
        Optional<TableName> former = Bindings.formerName(first);
        if (former.isPresent()) {
            finishUnder(former.get());
        }
        // A table's very first load can bind it later, when it has the lock anyway.
        boolean mustBind = !first.isBound()
                && (first.ofName() != null
                        || first.ofTable() != null
                        || skipCheck().isWorthReading(first));
        if (!mustBind
                && suspect.stream()
                        .noneMatch(other -> other.isDue()
                                && (isSame(other)
                                        || first.now()
                                                        - other.plan()
                                                                .remainder()
                                                                .markedAt()
                                                > OLD))) {
            return first;
        }
        try (TableLock lock = lockTable()) {
            return finishEarlierLoads(lock);
        }
    }

    private boolean isSame(Workspace other) {
        return !Collections.disjoint(other.ids(), ids);
    }

    private void finishUnder(TableName formerName) throws InterruptedException {
        Home.Question question = Home.Question.about(formerName, List.of());
        if (!home.survey(question).where(Workspace::isDue).isEmpty()) {
            try (TableLock lock = TableLock.own(client, client.acquire(request.lock(homes.lockName(formerName))))) {
                new Recovery(home, lock).finishAll(question);
            }
        }
    }

    private Home.Survey finishEarlierLoads(TableLock lock) throws InterruptedException {
        return new Bindings(home, lock).finishAndBind(question(), shape.root());
    }

    private TableLock lockTable() throws InterruptedException {
        return callers != null
                ? TableLock.callers(client, callers, request.timeout)
                : TableLock.own(client, client.acquire(request.lock(homes.lockName(target))));
    }

    private SkipCheck skipCheck() {
        return new SkipCheck(home, shape, request.mode, members);
    }

    private List<LoadResult> skipped() {
        return Collections.nCopies(members.size(), new LoadResult(true, 0));
    }

    private boolean isLoaded(Home.Survey survey) throws InterruptedException {
        if (!skipCheck().isWorthReading(survey)) {
            return false;
        }
        members.forEach(member -> member.read(bytes -> {}, reader -> true));
        Skips.Next next = skipCheck().decide(survey, null);
        if (next == Skips.Next.ASK) {
            try (TableLock lock = lockTable()) {
                next = skipCheck().decide(finishEarlierLoads(lock), new Publisher(home, lock));
            }
        }
        return next == Skips.Next.SKIP;
    }

    private void requireNotBlocked(Home.Survey survey, Load load, List<Plan.Move> moves) {
        for (Workspace doubtful : survey.where(Workspace::isInDoubt)) {
            if (Decisions.blocks(doubtful, load.mode(), ids, moves, shape::keepsOrder)) {
                throw new LoadInDoubtException(
                        (isSame(doubtful) ? "" : "The " + load.describe() + " must wait for another. ")
                                + doubtful.doubt());
            }
        }
    }

    private List<LoadResult> stageAndPublish(Load load, Home.Survey atStart) throws InterruptedException {
        if (request.maxBadRows > 0) {
            homes.requireRejects(home, target);
        }
        try {
            return inWorkspace(
                    load,
                    uploads -> stageAndPublish(
                            uploads, atStart, members.stream().allMatch(member -> member.body.canBeReadAgain)));
        } catch (Filling.NotPlain closerLookNeeded) {
            return inWorkspace(load, uploads -> stageAndPublish(uploads, atStart, false));
        }
    }

    private List<LoadResult> stageAndPublish(Uploads uploads, Home.Survey atStart, boolean mayReadDirectly)
            throws InterruptedException {
        if (members.size() > 1) {
            uploads.createSharedHead();
        }
        for (Member member : members) {
            current = member;
            uploads.stage(member, members.size() > 1, mayReadDirectly);
        }
        try (TableLock lock = lockTable()) {
            return publish(lock, uploads, atStart);
        }
    }

    /** Uploads its one member as a load would, and drops it. */
    List<String> check() throws InterruptedException {
        requireUsableOptions();
        Home.Survey survey = lookAfresh();
        Load load = new Load(target, current.id, request.mode, client.owner(), survey.now());
        try {
            List<String> problems = inWorkspace(load, uploads -> uploads.check(current));
            skipCheck().requireNoOtherContent(survey);
            return problems;
        } catch (BadData bad) {
            return List.of(String.valueOf(bad.getMessage()));
        }
    }

    private interface Work<T> {
        T run(Uploads uploads) throws InterruptedException;
    }

    private <T> T inWorkspace(Load load, Work<T> work) throws InterruptedException {
        Uploads uploads = new Uploads(
                home,
                shape,
                () -> homes.rejects(home),
                request,
                Workspace.fresh(home.lockTable(), load),
                () -> requireSameShape(home.survey(question())));
        // Losing it stops nothing: if another node then drops the upload, its commit fails.
        Lease alive = client.acquire(request.lock(uploads.workspace().livenessLock()));
        try {
            return work.run(uploads);
        } finally {
            if (!isPublished) {
                discard(uploads.workspace());
            }
            TableLock.closeQuietly(alive);
        }
    }

    private void requireSameShape(Home.Survey survey) {
        if (survey.fingerprint() != shape.fingerprint()) {
            throw StoreException.unavailable("Table " + target
                    + " or one of its views was altered during the upload, so nothing was loaded. Try again");
        }
    }

    private List<LoadResult> publish(TableLock lock, Uploads uploads, Home.Survey atStart) throws InterruptedException {
        Workspace staged = uploads.workspace();
        Publisher publisher = new Publisher(home, lock);
        Home.Survey survey = finishEarlierLoads(lock);
        requireNotBlocked(survey, staged.load(), List.of());
        requireSameShape(survey);
        if (skipCheck().decide(survey, publisher) == Skips.Next.SKIP) {
            return skipped();
        }
        members.forEach(member -> requireNotOvertaken(member, atStart, survey));
        Plan plan = new Planner(home, shape, staged, request.mode)
                .plan(
                        members.stream().map(member -> member.planned(survey)).toList(),
                        uploads.stagedRejects().stream()
                                .flatMap(kept -> new Planner(home, kept.shape(), staged, LoadMode.APPEND)
                                        .moves(kept.first(), Set.of()).stream())
                                .toList(),
                        survey,
                        lock.token(),
                        request.ignoreViews);
        requireNotBlocked(survey, staged.load(), plan.moves());
        try {
            publisher.publish(publisher.commit(staged.having(plan)), target, shape.isUnchanged());
        } catch (StoreException failure) {
            recover(new Recovery(home, lock), staged.load(), plan, failure);
        }
        isPublished = true;
        return members.stream().map(Member::loaded).toList();
    }

    private static void requireNotOvertaken(Member member, Home.Survey atStart, Home.Survey now) {
        Ledger.Entry last = now.last(member.id);
        if (last.loaded() && last.version() != atStart.last(member.id).version()) {
            throw StoreException.unavailable("Other content with the id " + Text.quote(member.id)
                    + " was loaded during this upload, and may be newer. Try again");
        }
    }

    /** Returns if the load is in after all. */
    private void recover(Recovery recovery, Load load, Plan plan, StoreException failure) throws InterruptedException {
        for (int tries = 0; tries < RECOVERIES; tries++) {
            Home.Survey survey;
            try {
                survey = recovery.finishAll(Home.Question.about(target, plan.ids()));
            } catch (StoreException again) {
                LOG.debug("Could not finish the {}", load.describe(), again);
                continue;
            }
            if (plan.ids().stream()
                    .map(survey::last)
                    .allMatch(last -> last.loaded() && last.version() == plan.version())) {
                return;
            }
            requireNotBlocked(survey, load, List.of());
            break;
        }
        throw new StoreException(
                "The " + load.describe() + " may or may not be in, and trying it again is safe: "
                        + failure.getMessage(),
                failure.retryable(),
                failure.code(),
                failure.getCause());
    }

    private void discard(Workspace workspace) {
        boolean interrupted = Thread.interrupted();
        try {
            home.discardStaged(workspace);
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

    private LoadRejectedException reject(Load load, String reason) {
        try {
            home.server().execute(home.ledger().rejected(load, reason));
        } catch (StoreException e) {
            LOG.warn("Could not put the rejection of the {} into the ledger: {}", load.describe(), e.getMessage());
        }
        return new LoadRejectedException("The " + load.describe() + " was rejected: " + reason);
    }
}
