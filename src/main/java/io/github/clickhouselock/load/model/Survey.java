package io.github.clickhouselock.load.model;

import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One look at a target: its unfinished loads, and what the ledger says.
 *
 * @param ofName the binding that is kept under the target's name
 * @param ofTable the one that is kept under its identity
 */
public record Survey(
        Question question,
        List<Workspace> workspaces,
        Map<String, LedgerEntry> entries,
        @Nullable Binding ofName,
        @Nullable Binding ofTable,
        long fingerprint,
        ServerClock clock) {

    public List<Workspace> where(Predicate<Workspace> condition) {
        return workspaces.stream().filter(condition).toList();
    }

    /** The ledger's last word on one of the ids that were asked for. */
    public LedgerEntry last(String id) {
        return entries.getOrDefault(id, LedgerEntry.NONE);
    }

    public Survey having(List<Workspace> others) {
        return new Survey(question, others, entries, ofName, ofTable, fingerprint, clock);
    }

    public boolean isBound() {
        return ofName != null && ofName.equals(ofTable);
    }

    public long now() {
        return clock.now();
    }
}
