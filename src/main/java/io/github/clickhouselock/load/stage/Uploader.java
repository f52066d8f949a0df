package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Puts an attempt's bodies into a workspace, which the attempt must discard unless it is committed. */
abstract class Uploader implements Stager {
    final CatalogStore store;
    final TargetGraph graph;
    final LoadOptions options;
    private final Supplier<TargetGraph> rejects;
    private final List<Feed> feeds;
    private final List<Staging> stagings = new ArrayList<>();
    private final Workspace fresh;

    Uploader(Destination destination, Load load) {
        store = destination.store();
        graph = destination.graph();
        options = destination.options();
        rejects = destination.rejects();
        fresh = store.catalog().fresh(load);
        feeds = new ArrayList<>(graph.feeds(0, options.mode() == Mode.APPEND));
    }

    /** Makes the tables, and fills them. */
    abstract void stage(boolean mayReadDirectly) throws InterruptedException;

    @Override
    public Workspace workspace() {
        return fresh.alsoHaving(stagings.stream()
                .flatMap(staging -> Stream.concat(staging.roles().stream(), staging.scratchRoles().stream()))
                .toList());
    }

    @Override
    public List<Feed> fill(boolean mayStartOver) throws InterruptedException {
        begin();
        stage(mayStartOver);
        store.secure(workspace(), feeds);
        return feeds;
    }

    void begin() {
        store.begin(fresh);
    }

    /** The tables whose rows are published. */
    Staging head() throws InterruptedException {
        return created(new Staging(store, graph, fresh, 0));
    }

    /** The same, for rows that are {@link #gather gathered} from several uploads. */
    void headForGathering() {
        new Staging(store, graph, fresh, 0).createForGathering();
    }

    Staging further() throws InterruptedException {
        return created(Staging.further(store, graph, fresh));
    }

    void gather(Staging further) {
        further.gatherInto(fresh.source(0));
        stagings.remove(further);
    }

    /** Tables for one insert of rows that are left out, which are published with the load. */
    Staging forRejects() throws InterruptedException {
        Staging kept = created(Staging.further(store, rejects.get(), fresh));
        feeds.addAll(kept.feeds(true));
        return kept;
    }

    private Staging created(Staging staging) throws InterruptedException {
        stagings.add(staging);
        staging.create();
        return staging;
    }

    /** A table that has just changed is not the data's fault. */
    void requireSameGraph() {
        Definitions expected = graph.definitions();
        TableName target = fresh.load().target();
        if (store.catalog()
                        .survey(new Question(target, "", List.of(), expected.tables()))
                        .fingerprint()
                != expected.fingerprint()) {
            throw LoadAttempt.altered(target);
        }
    }
}
