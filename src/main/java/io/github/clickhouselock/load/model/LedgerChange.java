package io.github.clickhouselock.load.model;

/** One write to the ledger. Each does no harm if it is repeated. */
public sealed interface LedgerChange {
    /** It fails if the workspace has been taken over. {@code target} is what that table has after the publish. */
    record Loaded(Workspace workspace, Contents target) implements LedgerChange {}

    /** It fails in the same way. */
    record Discarded(Workspace workspace) implements LedgerChange {}

    /** Writes what the ledger has of this load once more, because on replicas its first write may not have reached the others. */
    record Repeated(Workspace workspace) implements LedgerChange {}

    record Forgotten(IdSelection ids) implements LedgerChange {}

    /** Where a load that the ledger already has went. */
    record Landed(String identity, String id, LedgerEntry entry, Landing landing) implements LedgerChange {}

    record Bound(Binding binding) implements LedgerChange {}

    /** Gives what was loaded or forgotten under a name to the table that had the name. */
    record HandedToTable(Binding binding) implements LedgerChange {}

    /**
     * Puts a table's loads under its new name, where they must be newer than another table's. Those up to {@code gone} get the
     * version {@code since}, and so stay in question.
     */
    record HandedToName(String identity, long gone, long since) implements LedgerChange {}
}
