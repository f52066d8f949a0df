package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Target;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Looks at a target for some ids, and first sweeps and finishes what dead nodes have left there. */
public final class Lookout {
    /** Younger work of other ids is most likely alive, and is not worth a statement. */
    private static final long OLD = TimeUnit.SECONDS.toMicros(10);

    final LoadStore store;
    final Locks locks;
    final Target target;
    private final Question question;
    private final Set<String> ids;
    private int unfinished;

    /** The table or one of its views is no longer as the {@link Target} has it. Nothing has been done. */
    public static final class StaleTarget extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    public Lookout(LoadStore store, Locks locks, Target target, List<String> ids) {
        this.store = store;
        this.locks = locks;
        this.target = target;
        this.ids = Set.copyOf(ids);
        question = new Question(
                target.name(),
                target.table().identity(),
                ids,
                target.definitions().tables());
    }

    /** A load's first statement. */
    public Survey look() {
        Survey survey = counted(store.survey(question));
        if (survey.fingerprint() != target.definitions().fingerprint()) {
            throw new StaleTarget();
        }
        return survey;
    }

    /** Returns what is there afterwards. */
    public Survey tidy(Survey first) throws InterruptedException {
        List<Workspace> suspect =
                first.where(other -> isSame(other) || first.now() - other.load().startedAt() > OLD);
        new Sweeper(store, locks).sweep(suspect);
        Optional<TableName> former = Bindings.formerName(first);
        if (former.isPresent()) {
            requireOneName(former.get());
            finishUnder(former.get());
        }
        // A table's very first load can bind it later, when it has the lock anyway.
        boolean mustBind = !first.isBound()
                && (first.ofName() != null
                        || first.ofTable() != null
                        || ids.stream().anyMatch(id -> first.last(id).loaded()));
        boolean mustFinish = suspect.stream()
                .filter(Workspace::isDue)
                .anyMatch(due -> isSame(due)
                        || first.now() - due.plan().remainder().markedAt().now() > OLD);
        if (!mustBind && !mustFinish) {
            return first;
        }
        try (TableLock lock = locks.lock(target.name())) {
            return finishEarlierLoads(lock);
        }
    }

    boolean isSame(Workspace other) {
        return other.ids().stream().anyMatch(ids::contains);
    }

    /** Two {@code Distributed} tables over the same rows would each have a lock of their own. */
    private void requireOneName(TableName formerName) {
        if (store.table(formerName, "")
                .filter(other -> other.identity().equals(target.table().identity()))
                .isPresent()) {
            throw StoreException.refused("Table " + target.name() + " has the same rows as " + formerName
                    + ", through which they have been loaded. Load that one, or drop it");
        }
    }

    private void finishUnder(TableName formerName) throws InterruptedException {
        Question ofFormer = Question.about(formerName, List.of());
        if (!store.survey(ofFormer).where(Workspace::isDue).isEmpty()) {
            try (TableLock lock = locks.lock(formerName)) {
                new Recovery(store, lock).finishAll(ofFormer);
            }
        }
    }

    Survey finishEarlierLoads(TableLock lock) throws InterruptedException {
        return counted(new Bindings(store, lock).finishAndBind(question, target.table()));
    }

    private Survey counted(Survey survey) {
        unfinished = survey.where(Workspace::isCommitted).size();
        return survey;
    }

    /** For the load that it looked for, while that may be committed and has not ended. */
    void countOwn(int change) {
        unfinished += change;
    }

    /** How many commits had not ended when it last knew. */
    public int unfinished() {
        return unfinished;
    }
}
