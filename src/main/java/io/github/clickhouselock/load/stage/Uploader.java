package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.Share;
import io.github.clickhouselock.load.run.SideBySide;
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
    private final List<Share> shares = new ArrayList<>();
    private final Workspace fresh;

    Uploader(Destination destination, Load load) {
        store = destination.store();
        graph = destination.graph();
        options = destination.options();
        rejects = destination.rejects();
        Workspace own = store.catalog().fresh(load);
        fresh = store.isSharded() ? own.as(Workspace.Kind.SHARDS) : own;
        feeds = new ArrayList<>(graph.feeds(0, options.mode() == Mode.APPEND));
        for (CatalogStore.Shard shard : store.shardsOf(load.target())) {
            TargetGraph local = graph.shards().get(shares.size());
            shares.add(new Share(
                    shard.id(),
                    shard.store(),
                    fresh.as(shard.store().catalog().workspaceKind()),
                    new ArrayList<>(local.feeds(0, options.mode() == Mode.APPEND)),
                    local.definitions()));
        }
    }

    @Override
    public List<Share> shares() {
        return shares;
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
        if (shares.isEmpty()) {
            store.secure(workspace(), feeds);
        }
        SideBySide.map(shares, share -> {
            ((CatalogStore) share.store()).secure(share.workspace(), share.feeds());
            return share;
        });
        return feeds;
    }

    void begin() {
        store.begin(fresh);
        SideBySide.map(shares, share -> {
            ((CatalogStore) share.store()).begin(share.workspace());
            return share;
        });
    }

    /** The tables whose rows are published. */
    Staging head() throws InterruptedException {
        return created(new Staging(store, graph, fresh, 0));
    }

    /** Before a long upload into the head. Not on shards, where the rows go to whichever replica has their staging table. */
    void startCopying() {
        if (shares.isEmpty()) {
            store.startCopying(workspace(), feeds.get(0));
        }
    }

    /** Tables for rows that are {@link #gather gathered} from several uploads. */
    void headForGathering() {
        new Staging(store, graph, fresh, 0).createForGathering();
    }

    Staging further() throws InterruptedException {
        return created(Staging.further(store, graph, fresh));
    }

    void gather(Staging further) {
        further.gather();
        stagings.remove(further);
    }

    /** Tables for one insert of rows that are left out, which are published with the load. */
    Staging forRejects() throws InterruptedException {
        CatalogStore keeper = store.forRejects(fresh.load().target());
        Share share = shares.stream()
                .filter(each -> each.store().equals(keeper))
                .findFirst()
                .orElse(null);
        Staging kept = created(Staging.further(keeper, rejects.get(), share == null ? fresh : share.workspace()));
        (share == null ? feeds : share.feeds()).addAll(kept.feeds(true));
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
        if (store.survey(new Question(target, "", List.of(), expected.tables())).fingerprint()
                != expected.fingerprint()) {
            throw LoadAttempt.altered(target);
        }
    }
}
