package io.github.clickhouselock.store.fence;

import io.github.clickhouselock.store.table.Table;
import java.util.concurrent.CompletableFuture;

/** The statements and mutations of one lock table's guards. */
record Fence(Table lockTable, FenceGrants grants, GuardedStatements statements, Mutations mutations) {
    /** Known once the lock table has answered. */
    Guards noGuardsOf(String name) {
        return Guards.none(lockTable.shape().name(), name);
    }

    /** The statements come first, because one of them may be about to start a mutation. */
    CompletableFuture<Void> end(Guards guards) {
        return statements.end(guards).thenCompose(ended -> mutations.end(guards));
    }
}
