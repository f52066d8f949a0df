package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.IdSelection;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** An operator's changes to one table's loads, under its lock. */
public record Mending(LoadStore store, TableLock lock, TableName target) {
    /** Returns how many were loaded, which {@code count} tells once earlier loads are finished. */
    public long forget(IdSelection selection, LongSupplier count) throws InterruptedException {
        Survey survey = look(List.of());
        for (Workspace doubtful : survey.where(Workspace::isInDoubt)) {
            if (doubtful.ids().stream().anyMatch(selection::covers)) {
                throw new InDoubt(doubtful.doubt());
            }
        }
        long loaded = count.getAsLong();
        if (loaded > 0) {
            store.record(lock, target, new LedgerChange.Forgotten(selection));
        }
        return loaded;
    }

    /** False if there was nothing to decide. */
    public boolean settle(String id, Answer answer, @Nullable String part) throws InterruptedException {
        // An answer is to what the operator could see, and finishing earlier loads may find that more shards are out of
        // reach.
        Map<TableName, String> seen =
                store.survey(Question.about(target, List.of())).where(Workspace::isSharded).stream()
                        .collect(Collectors.toMap(
                                Workspace::stem, each -> each.progress().waitsFor()));
        List<Workspace> doubtful = new Recovery(store, lock)
                .finishAll(Question.about(target, List.of()))
                .where(each -> each.isInDoubt() && each.ids().contains(id));
        for (Workspace workspace : doubtful) {
            if (workspace.isSharded() && !workspace.progress().waitsFor().equals(seen.get(workspace.stem()))) {
                throw new InDoubt(workspace.doubt());
            }
            new Settling(store, lock).settle(workspace, answer, part);
        }
        return !doubtful.isEmpty() || (answer == Answer.ALREADY_LOADED && part == null && confirmSkip(id));
    }

    private boolean confirmSkip(String id) throws InterruptedException {
        Survey survey = look(List.of(id));
        TableRef table = store.table(target, "").orElse(null);
        if (table == null || !survey.last(id).loaded()) {
            return false;
        }
        Contents contents = store.visible(target);
        Skips skips = new Skips(requireNonNull(survey.ofName()), contents, table.keepsRows());
        // An append asks whenever any mode would.
        if (skips.byTable(Mode.APPEND, survey.last(id)) == Skips.Next.SKIP) {
            return false;
        }
        new Bindings(store, lock).confirm(survey, id, skips);
        return true;
    }

    /** The table may have been dropped. */
    private Survey look(List<String> ids) throws InterruptedException {
        TableRef table = store.table(target, "").orElse(null);
        return table == null
                ? new Recovery(store, lock).finishAll(Question.about(target, ids))
                : new Bindings(store, lock).finishAndBind(new Question(target, table.identity(), ids, Set.of()), table);
    }
}
