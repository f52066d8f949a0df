package io.github.clickhouselock.load;

import io.github.clickhouselock.load.read.BadData;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Uploads the members of one attempt into a workspace, which it must discard unless it is committed. */
final class Uploads {
    private final Home home;
    private final Shape shape;
    private final Supplier<Shape> rejects;
    private final LoadRequest request;
    private final Runnable requireSameShape;
    private final List<Staging> stagedRejects = new ArrayList<>();
    private Workspace workspace;

    Uploads(
            Home home,
            Shape shape,
            Supplier<Shape> rejects,
            LoadRequest request,
            Workspace fresh,
            Runnable requireSameShape) {
        this.home = home;
        this.shape = shape;
        this.rejects = rejects;
        this.request = request;
        this.requireSameShape = requireSameShape;
        workspace = fresh;
    }

    Workspace workspace() {
        return workspace;
    }

    List<Staging> stagedRejects() {
        return stagedRejects;
    }

    /** For the files of one replacement. */
    void createSharedHead() {
        new Staging(home, shape, workspace, 0).createForGathering();
    }

    void stage(Member member, boolean sharesHead, boolean mayReadDirectly) {
        Staging staging = sharesHead ? Staging.further(home, shape, workspace) : new Staging(home, shape, workspace, 0);
        BadRows bad = fill(member, staging, mayReadDirectly).orElse(null);
        if (bad != null) {
            bad.objection(request.maxBadRows).ifPresent(reason -> {
                member.requireUnchanged(false);
                throw new BadData(reason);
            });
            Staging kept = Staging.further(home, rejects.get(), workspace);
            workspace = workspace.alsoHaving(kept.roles());
            kept.create();
            bad.copyTo(kept, workspace.load(), member.id);
            stagedRejects.add(kept);
        }
        member.tallied(staging.tally(), bad == null ? 0 : bad.count());
        if (sharesHead) {
            staging.gatherInto(workspace.headTable());
            workspace = workspace.without(staging.roles()).without(staging.scratchRoles());
        }
    }

    /** The first problems of a member, whether or not a load may leave its bad rows out. */
    List<String> check(Member member) {
        return fill(member, new Staging(home, shape, workspace, 0), false)
                .map(BadRows::problems)
                .orElse(List.of());
    }

    private Optional<BadRows> fill(Member member, Staging staging, boolean mayReadDirectly) {
        workspace = workspace.alsoHaving(staging.roles());
        staging.create();
        try {
            return member.read(request.progress, reader -> {
                try {
                    return new Filling(staging, request, member, mayReadDirectly).fill(reader);
                } catch (BadData bad) {
                    // Neither half a file nor a table that has just changed is the data's fault.
                    reader.requireUnchanged();
                    requireSameShape.run();
                    throw bad;
                }
            });
        } finally {
            workspace = workspace.alsoHaving(staging.scratchRoles());
        }
    }
}
