package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.read.BadData;
import io.github.clickhouselock.load.read.Format;
import io.github.clickhouselock.load.read.Reading;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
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
    private static final LoadResult SKIPPED = new LoadResult(true, 0);

    private final LockClient client;
    private final Homes homes;
    private final LoadRequest request;
    private final LoadBody body;
    private final @Nullable Lease callers;
    private final TableName target;
    private final String id;
    private Home home;
    private Shape shape;

    LoadAttempt(LockClient client, Homes homes, LoadRequest request, LoadBody body, @Nullable Lease callers)
            throws InterruptedException {
        this.client = client;
        this.homes = homes;
        this.request = request;
        this.body = body;
        this.callers = callers;
        id = Limits.text("A load's id", requireNonNullElse(request.id, body.name), 1024);
        target = homes.target(request.table);
        home = homes.of(target, request);
        shape = homes.shape(home, target, request);
    }

    LoadResult run() throws InterruptedException {
        UploadSettings.requireKnown(request.settings.keySet(), home.settings());
        Home.Survey survey = lookAndTidy();
        Load load = new Load(target, id, request.mode, client.owner(), survey.now());
        try {
            requireNotBlocked(survey, load, Set.of());
            // An appended id can only be skipped or rejected, so even a stream need not be uploaded to tell.
            boolean isTaken = Decisions.next(request.mode, survey.last(), "") == Decisions.Next.REJECT;
            if (survey.last().loaded() && (body.canBeReadAgain || isTaken) && isLoaded(survey)) {
                return SKIPPED;
            }
            return stageAndPublish(load, survey.last());
        } catch (BadData bad) {
            throw reject(load, String.valueOf(bad.getMessage()));
        }
    }

    private Home.Survey lookAndTidy() throws InterruptedException {
        Home.Survey first = home.survey(target, id, shape.watched());
        if (first.fingerprint() != shape.fingerprint()) {
            homes.forget(target);
            home = homes.of(target, request);
            shape = homes.shape(home, target, request);
        }
        List<Workspace> suspect = first.where(other ->
                other.load().id().equals(id) || first.now() - other.load().startedAt() > OLD);
        new Sweeper(home, client).sweep(suspect);
        if (suspect.stream()
                .noneMatch(other -> other.isDue()
                        && (other.load().id().equals(id)
                                || first.now() - other.plan().plannedAt() > OLD))) {
            return first;
        }
        try (TableLock lock = lockTable()) {
            return new Recovery(home, lock).finishAll(target, id, shape.watched());
        }
    }

    private TableLock lockTable() throws InterruptedException {
        return callers != null
                ? TableLock.callers(callers)
                : TableLock.own(client, client.acquire(request.lock(homes.lockName(target))));
    }

    private boolean isLoaded(Home.Survey survey) {
        BodyReader reader = new BodyReader(body, bytes -> {});
        try {
            return isLoaded(survey, reader, reader.finish());
        } finally {
            reader.release();
        }
    }

    private boolean isLoaded(Home.Survey survey, BodyReader reader, BodyReader.Content content) {
        Decisions.Next next = Decisions.next(request.mode, survey.last(), content.digest());
        if (next != Decisions.Next.SKIP || !reader.isGone()) {
            reader.requireUnchanged();
        }
        return switch (next) {
            case LOAD -> false;
            case SKIP -> true;
            case REJECT ->
                throw new BadData(
                        "that id has been appended before, with other content. To add this as well, give it an id of its own, with loadId or --id");
        };
    }

    private static void requireNotBlocked(Home.Survey survey, Load load, Set<String> partitions) {
        for (Workspace doubtful : survey.where(Workspace::isInDoubt)) {
            if (Decisions.blocks(doubtful, load, partitions)) {
                throw new LoadInDoubtException((doubtful.load().id().equals(load.id())
                                ? ""
                                : "The " + load.describe() + " must wait for another. ")
                        + doubtful.doubt());
            }
        }
    }

    private LoadResult stageAndPublish(Load load, Ledger.Entry atStart) throws InterruptedException {
        Workspace workspace = Workspace.fresh(home.lockTable(), load, shape.roles());
        BodyReader reader = new BodyReader(body, request.progress);
        try {
            // Losing it stops nothing: if another node then drops the upload, its commit fails.
            Lease alive = client.acquire(request.lock(workspace.livenessLock()));
            boolean published = false;
            try {
                BodyReader.Content content = stage(workspace, reader);
                try (TableLock lock = lockTable()) {
                    LoadResult result = publish(lock, workspace, reader, content, atStart);
                    published = !result.skipped();
                    return result;
                }
            } finally {
                if (!published) {
                    discard(workspace);
                }
                TableLock.closeQuietly(alive);
            }
        } finally {
            reader.release();
        }
    }

    private BodyReader.Content stage(Workspace workspace, BodyReader reader) {
        try {
            Staging staging = new Staging(home, shape, workspace);
            Format format = body.query != null ? null : Format.of(request.format, body.name);
            staging.create();
            if (format == null) {
                staging.fill(requireNonNull(body.query), request.settings);
            } else {
                staging.fill(reader, format, new Reading(shape.columns(), request.strict, request.settings));
            }
        } catch (BadData bad) {
            // Neither half a file nor a table that has just changed is the data's fault.
            reader.requireUnchanged();
            requireSameShape(home.survey(target, id, shape.watched()));
            throw bad;
        }
        return reader.finish();
    }

    private void requireSameShape(Home.Survey survey) {
        if (survey.fingerprint() != shape.fingerprint()) {
            throw StoreException.unavailable("Table " + target
                    + " or one of its views was altered during the upload, so nothing was loaded. Try again");
        }
    }

    private LoadResult publish(
            TableLock lock, Workspace staged, BodyReader reader, BodyReader.Content content, Ledger.Entry atStart)
            throws InterruptedException {
        Recovery recovery = new Recovery(home, lock);
        Home.Survey survey = recovery.finishAll(target, id, shape.watched());
        requireNotBlocked(survey, staged.load(), Set.of());
        if (isLoaded(survey, reader, content)) {
            return SKIPPED;
        }
        if (survey.last().loaded() && survey.last().version() != atStart.version()) {
            throw StoreException.unavailable("Other content with the id " + Text.quote(id)
                    + " was loaded during this upload, and may be newer. Try again");
        }
        requireSameShape(survey);
        Plan plan = new Planner(home, shape, staged).plan(content, survey, lock.token());
        requireNotBlocked(survey, staged.load(), plan.partitionsOfTarget());
        try {
            Publisher publisher = new Publisher(home, lock);
            Workspace committed = publisher.commit(staged.having(plan));
            plan.moves()
                    .forEach(move ->
                            publisher.publish(committed, move, move.partitions().keySet()));
            publisher.recordLoaded(committed);
        } catch (StoreException failure) {
            recover(recovery, staged.load(), plan, failure);
        }
        return new LoadResult(false, plan.rows());
    }

    /** Returns if the load is in after all. */
    private void recover(Recovery recovery, Load load, Plan plan, StoreException failure) throws InterruptedException {
        for (int tries = 0; tries < RECOVERIES; tries++) {
            Home.Survey survey;
            try {
                survey = recovery.finishAll(target, id, List.of());
            } catch (StoreException again) {
                LOG.debug("Could not finish the {}", load.describe(), again);
                continue;
            }
            if (survey.last().version() == plan.version()) {
                return;
            }
            requireNotBlocked(survey, load, Set.of());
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
