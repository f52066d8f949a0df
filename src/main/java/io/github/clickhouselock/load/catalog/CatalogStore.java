package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.Collection;
import java.util.Optional;

/** The part of a {@link LoadStore} that only reads one server's catalog, and is the same wherever a load goes. */
public abstract class CatalogStore implements LoadStore {
    protected static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    protected final LoadCatalog catalog;
    protected final TableParts parts;

    protected CatalogStore(LoadCatalog catalog) {
        this.catalog = catalog;
        parts = new TableParts(catalog);
    }

    public LoadCatalog catalog() {
        return catalog;
    }

    @Override
    public Optional<TableRef> table(TableName name, String identity) {
        return Described.byIdentity(catalog, name, identity).map(Described::table);
    }

    @Override
    public long dropLimit() {
        return catalog.dropLimit();
    }

    @Override
    public void dropStaged(Workspace workspace, int source, Collection<Part> staged) {
        parts.drop(workspace.source(source), staged);
    }

    /** With its table's present name; empty if that has been dropped. */
    protected Optional<Plan.Move> followed(Plan.Move move) {
        Optional<Plan.Move> found = table(move.into(), move.identity()).map(table -> move.into(table.name()));
        if (found.isEmpty()) {
            Described.requireDropped(catalog, move.into());
        }
        return found;
    }

    /** Sends a statement that runs only while the lock is held and the condition is true. */
    protected void guarded(TableLock lock, String condition, String statement) {
        lock.guarded(guard -> catalog.server()
                .execute(Alters.onlyIf(guard + " AND " + condition) + statement, Alters.settings(catalog.server())));
    }
}
