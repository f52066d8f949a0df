package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An operator's changes to one table's loads, under its lock. */
record Mending(Home home, TableLock lock, TableName target) {
    /** Returns how many were loaded. */
    long forget(Ledger.Selection selection) throws InterruptedException {
        Home.Survey survey = look(List.of());
        for (Workspace doubtful : survey.where(Workspace::isInDoubt)) {
            if (doubtful.ids().stream().anyMatch(selection::covers)) {
                throw new LoadInDoubtException(doubtful.doubt());
            }
        }
        long loaded = home.ledger().countLoaded(home, target, selection);
        if (loaded > 0) {
            new Publisher(home, lock).write(home.ledger().forgotten(target, selection));
        }
        return loaded;
    }

    /** False if there was nothing to decide. */
    boolean settle(String id, Settlement settlement, @Nullable String part) throws InterruptedException {
        List<Workspace> doubtful = new Recovery(home, lock)
                .finishAll(Home.Question.about(target, List.of()))
                .where(each -> each.isInDoubt() && each.ids().contains(id));
        for (Workspace workspace : doubtful) {
            new Settling(home, lock).settle(workspace, settlement, part);
        }
        return !doubtful.isEmpty() || (settlement == Settlement.ALREADY_LOADED && part == null && confirmSkip(id));
    }

    private boolean confirmSkip(String id) throws InterruptedException {
        Home.Survey survey = look(List.of(id));
        Described table = Described.byName(home, target).orElse(null);
        if (table == null || !survey.last(id).loaded()) {
            return false;
        }
        Contents contents = Contents.readVisible(home, target);
        Skips skips = new Skips(requireNonNull(survey.ofName()), contents, table.keepsRows());
        // An append asks whenever any mode would.
        if (skips.byTable(LoadMode.APPEND, survey.last(id)) == Skips.Next.SKIP) {
            return false;
        }
        new Bindings(home, lock).confirm(survey, id, skips);
        return true;
    }

    /** The table may have been dropped. */
    private Home.Survey look(List<String> ids) throws InterruptedException {
        Described table = Described.byName(home, target).orElse(null);
        return table == null
                ? new Recovery(home, lock).finishAll(Home.Question.about(target, ids))
                : new Bindings(home, lock)
                        .finishAndBind(new Home.Question(target, table.identity(), ids, Set.of()), table);
    }
}
