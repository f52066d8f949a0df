package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Uploads the members of one attempt into a workspace, which it must discard unless it is committed. */
public final class Uploader implements Stager {
    private final CatalogStore store;
    private final TargetGraph graph;
    private final Supplier<TargetGraph> rejects;
    private final LoadOptions options;
    private final List<Member> members;
    private final List<Feed> feeds;
    private Workspace workspace;

    /** {@code rejects} gives the table of bad rows as it is then. */
    public Uploader(
            CatalogStore store,
            TargetGraph graph,
            Supplier<TargetGraph> rejects,
            LoadOptions options,
            List<Member> members,
            Workspace fresh) {
        this.store = store;
        this.graph = graph;
        this.rejects = rejects;
        this.options = options;
        this.members = members;
        feeds = new ArrayList<>(graph.feeds(0, options.mode() == Mode.APPEND));
        workspace = fresh;
    }

    @Override
    public Workspace workspace() {
        return workspace;
    }

    @Override
    public List<Feed> fill(boolean mayStartOver) throws InterruptedException {
        store.begin(workspace);
        boolean sharesHead = members.size() > 1;
        if (sharesHead) {
            new Staging(store, graph, workspace, 0).createForGathering();
        }
        for (Member member : members) {
            try {
                stage(member, sharesHead, mayStartOver);
            } catch (BadData bad) {
                throw new BadData(bad.reason(), member.id());
            }
        }
        store.secure(workspace, feeds);
        return feeds;
    }

    private void stage(Member member, boolean sharesHead, boolean mayReadDirectly) throws InterruptedException {
        Staging staging =
                sharesHead ? Staging.further(store, graph, workspace) : new Staging(store, graph, workspace, 0);
        BadRows bad = fill(member, staging, mayReadDirectly).orElse(null);
        if (bad != null) {
            bad.objection(options.maxBadRows()).ifPresent(reason -> {
                member.requireUnchanged(false);
                throw new BadData(reason);
            });
            Staging kept = Staging.further(store, rejects.get(), workspace);
            workspace = workspace.alsoHaving(kept.roles());
            kept.create();
            bad.copyTo(kept, workspace.load(), member.id());
            feeds.addAll(kept.feeds(true));
        }
        member.tallied(staging.tally(bad == null ? 0 : bad.count()));
        if (sharesHead) {
            staging.gatherInto(workspace.source(0));
            workspace = workspace.without(staging.roles()).without(staging.scratchRoles());
        }
    }

    @Override
    public List<String> check() throws InterruptedException {
        store.begin(workspace);
        return fill(members.get(0), new Staging(store, graph, workspace, 0), false)
                .map(BadRows::problems)
                .orElse(List.of());
    }

    private Optional<BadRows> fill(Member member, Staging staging, boolean mayReadDirectly)
            throws InterruptedException {
        workspace = workspace.alsoHaving(staging.roles());
        staging.create();
        try {
            return member.read(options.progress(), reader -> {
                try {
                    return new Filling(staging, options, member, mayReadDirectly).fill(reader);
                } catch (BadData bad) {
                    // Neither half a file nor a table that has just changed is the data's fault.
                    reader.requireUnchanged();
                    requireSameGraph();
                    throw bad;
                }
            });
        } finally {
            workspace = workspace.alsoHaving(staging.scratchRoles());
        }
    }

    private void requireSameGraph() {
        Definitions expected = graph.definitions();
        TableName target = workspace.load().target();
        if (store.catalog()
                        .survey(new Question(target, "", List.of(), expected.tables()))
                        .fingerprint()
                != expected.fingerprint()) {
            throw LoadAttempt.altered(target);
        }
    }
}
