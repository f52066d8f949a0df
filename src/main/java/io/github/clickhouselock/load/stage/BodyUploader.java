package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.store.sql.Sql;
import java.util.List;
import java.util.Optional;

/** Uploads one body, or each file of a replacement in turn. */
public final class BodyUploader extends Uploader {
    private final List<Member> members;

    public BodyUploader(Destination destination, Load load, List<Member> members) {
        super(destination, load);
        this.members = members;
    }

    @Override
    void stage(boolean mayReadDirectly) throws InterruptedException {
        boolean sharesHead = members.size() > 1;
        if (sharesHead) {
            headForGathering();
        }
        for (Member member : members) {
            Staging staging = sharesHead ? further() : head();
            if (!sharesHead && !member.body.isSmall()) {
                startCopying();
            }
            try {
                stage(member, staging, mayReadDirectly);
            } catch (BadData bad) {
                throw new BadData(bad.reason(), member.id());
            }
            if (sharesHead) {
                gather(staging);
            }
        }
    }

    private void stage(Member member, Staging staging, boolean mayReadDirectly) throws InterruptedException {
        BadRows bad = upload(member, staging, mayReadDirectly).orElse(null);
        if (bad != null) {
            bad.objection(options.maxBadRows()).ifPresent(reason -> {
                member.requireUnchanged(false);
                throw new BadData(reason);
            });
            bad.copyTo(forRejects(), workspace().load(), Sql.literal(member.id()));
        }
        member.tallied(staging.tally(bad == null ? 0 : bad.count()));
    }

    @Override
    public List<String> check() throws InterruptedException {
        begin();
        return upload(members.get(0), head(), false).map(BadRows::problems).orElse(List.of());
    }

    private Optional<BadRows> upload(Member member, Staging staging, boolean mayReadDirectly) {
        return member.read(options.progress(), reader -> {
            try {
                return new Filling(staging, options, mayReadDirectly).fill(member, reader);
            } catch (BadData bad) {
                // Half a file is not the data's fault either.
                reader.requireUnchanged();
                requireSameGraph();
                throw bad;
            }
        });
    }
}
