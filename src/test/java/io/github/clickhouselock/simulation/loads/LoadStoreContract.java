package io.github.clickhouselock.simulation.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.load.model.Blocks;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.IdSelection;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Findings;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What the loader's decisions rely on. The model and the real server both pass it, so that they cannot drift apart. */
public abstract class LoadStoreContract {
    private static final List<String> TWO_AND_ONE = List.of("a", "a", "b");

    protected abstract LoadStore store();

    /** It is partitioned by a text, and has a view that counts its rows into a table that folds them. */
    protected abstract TableRef target();

    protected abstract TableLock lock() throws Exception;

    /** Ends the hold, and does not tell its holder. */
    protected abstract void forceRelease();

    /** With one row and one part for each of these. */
    protected abstract Stager stager(Mode mode, List<String> partitions) throws Exception;

    /** As another writer, through the view. */
    protected abstract void insert(String partition);

    protected abstract void merge();

    private Survey survey() {
        return store().survey(new Question(target().name(), target().identity(), List.of("file"), Set.of()));
    }

    private long rows() {
        return store().visible(target().name()).rows();
    }

    private Workspace planned(Mode mode) throws Exception {
        Stager stager = stager(mode, TWO_AND_ONE);
        List<Feed> feeds = stager.fill(true);
        Workspace staged = stager.workspace();
        var contents = store().contents(staged, staged.tablesOf(feeds), OptionalInt.empty());
        ServerClock clock = survey().clock();
        return staged.having(new Plan(
                List.of(new Plan.Member("file", "digest", 3, 9, 0, Set.of())),
                clock.now(),
                1,
                new Plan.Origin(target().identity(), 0, false),
                new Plan.Remainder(
                        feeds.stream()
                                .flatMap(feed -> feed.marked(staged, contents, Set.of()).stream())
                                .toList(),
                        clock,
                        false),
                null));
    }

    private Workspace committed(TableLock lock, Mode mode) throws Exception {
        Workspace planned = planned(mode);
        store().store(lock, planned);
        return store().rename(planned);
    }

    private static List<String> identities(List<Part> parts) {
        return parts.stream().map(Part::uuid).filter(uuid -> !uuid.isEmpty()).toList();
    }

    @Test
    void aSurveyShowsAnUploadItsPlanAndItsCommitUntilItIsDropped() throws Exception {
        try (TableLock lock = lock()) {
            Workspace planned = planned(Mode.APPEND);
            assertThat(survey().workspaces())
                    .singleElement()
                    .matches(found -> found.manifest().plan() == null);
            store().store(lock, planned);
            assertThat(survey().workspaces()).singleElement().matches(Workspace::stoppedBeforeCommit);
            Workspace committed = store().rename(planned);
            Workspace found = survey().where(Workspace::isDue).get(0);
            assertThat(found.plan()).isEqualTo(planned.plan());
            assertThat(found.head()).isEqualTo(committed.head());

            store().contents(committed, List.of(target().name()), OptionalInt.of(1));
            assertThatThrownBy(() -> store().contents(committed, List.of(target().name()), OptionalInt.of(0)))
                    .isInstanceOf(StoreException.class);
            store().drop(found);
            assertThat(survey().workspaces()).isEmpty();
        }
    }

    @Test
    void anUploadIsDroppedOrCommittedAndNeverBoth() throws Exception {
        try (TableLock lock = lock()) {
            Workspace dropped = planned(Mode.APPEND);
            store().store(lock, dropped);
            assertThat(store().dropUpload(dropped)).isTrue();
            assertThatThrownBy(() -> store().rename(dropped)).isInstanceOf(StoreException.class);
            assertThat(survey().workspaces()).singleElement().matches(found -> found.head() == null);

            assertThat(store().dropUpload(committed(lock, Mode.APPEND))).isFalse();
            assertThat(survey().where(Workspace::isDue)).hasSize(1);
        }
    }

    @Test
    void nothingIsStoredPublishedOrRecordedUnderAnOldHeadOrAnEndedHold() throws Exception {
        try (TableLock lock = lock()) {
            Workspace old = committed(lock, Mode.APPEND);
            Workspace current = store().rename(old);
            allFail(lock, old);
            forceRelease();
            allFail(lock, current);
        }
        assertThat(rows()).isZero();
        assertThat(survey().last("file").loaded()).isFalse();
    }

    private void allFail(TableLock lock, Workspace workspace) {
        assertThatThrownBy(() -> store().store(lock, workspace)).isInstanceOf(StoreException.class);
        assertThatThrownBy(() -> store().publish(lock, workspace, List.of())).isInstanceOf(StoreException.class);
        assertThatThrownBy(
                        () -> store().record(lock, target().name(), new LedgerChange.Loaded(workspace, Contents.NONE)))
                .isInstanceOf(StoreException.class);
    }

    @Test
    void appendedPartsKeepTheirIdentityLandAboveTheMarkAndLandOnce() throws Exception {
        insert("a");
        try (TableLock lock = lock()) {
            Workspace workspace = committed(lock, Mode.APPEND);
            List<Look> before = store().arrivals(workspace);
            store().publish(lock, workspace, List.of());
            try {
                store().publish(lock, workspace, List.of());
            } catch (StoreException refused) {
                // A repeat may fail or do nothing.
            }

            List<Look> after = store().arrivals(workspace);
            assertThat(rows()).isEqualTo(4);
            assertThat(List.of(Findings.of(before).left(), Findings.of(after).left()))
                    .map(List::size)
                    .containsExactly(2, 0);
            for (int move = 0; move < 2; move++) {
                List<String> staged = identities(before.get(move).staged());
                var marks = after.get(move).move().partitions();
                assertThat(staged).hasSize(3).doesNotHaveDuplicates();
                assertThat(after.get(move).table())
                        .filteredOn(part -> staged.contains(part.uuid()))
                        .hasSize(3)
                        .allMatch(part -> part.isOneBlock()
                                && part.firstBlock()
                                        > marks.get(part.partition()).highestBlock());
            }
        }
    }

    @Test
    void aMergedPartHasNoIdentityAndItsSourcesStayListed() throws Exception {
        try (TableLock lock = lock()) {
            Workspace workspace = committed(lock, Mode.APPEND);
            store().publish(lock, workspace, List.of());
            merge();

            List<Part> parts = store().arrivals(workspace).get(0).table();
            Part merged = parts.stream()
                    .filter(part -> part.active() && part.partition().equals(firstPartition(workspace)))
                    .findFirst()
                    .orElseThrow();
            assertThat(merged.uuid()).isEmpty();
            assertThat(parts)
                    .filteredOn(part -> part.isOneBlock() && part.partition().equals(merged.partition()))
                    .hasSize(2)
                    .allMatch(part -> merged.covers(part)
                            && !part.active()
                            && !part.uuid().isEmpty()
                            && part.level() < merged.level());
        }
    }

    /** The one with two rows. */
    private static String firstPartition(Workspace workspace) {
        return workspace.plan().moves().get(0).partitions().entrySet().stream()
                .filter(each -> each.getValue().stagedRows() == 2)
                .findFirst()
                .orElseThrow()
                .getKey();
    }

    @Test
    void aReplacementTakesTheOldPartsAndLeavesTheStagedOnes() throws Exception {
        insert("a");
        insert("c");
        try (TableLock lock = lock()) {
            Workspace workspace = committed(lock, Mode.REPLACE_PARTITIONS);
            store().publish(lock, workspace, List.of());

            Look look = store().arrivals(workspace).get(0);
            assertThat(rows()).isEqualTo(4);
            assertThat(look.table())
                    .filteredOn(part ->
                            part.hasLiveRows() && look.move().partitions().containsKey(part.partition()))
                    .extracting(Part::uuid)
                    .hasSize(3)
                    .containsExactlyInAnyOrderElementsOf(identities(look.staged()));
        }
    }

    @Test
    void aDroppedPartIsNotPublishedAndARefitMarksWhatIsLeft() throws Exception {
        try (TableLock lock = lock()) {
            Workspace workspace = committed(lock, Mode.APPEND);
            String partition = firstPartition(workspace);
            Look look = store().arrivals(workspace).get(0);
            store().dropStaged(
                            workspace,
                            0,
                            look.staged().stream()
                                    .filter(part -> part.partition().equals(partition))
                                    .limit(1)
                                    .toList());
            insert("a");

            LoadStore.Refit refit = store().refit(workspace, List.of(look.move()), false, false);

            assertThat(refit.remainder().moves().get(0).partitions().get(partition))
                    .matches(mark -> mark.stagedRows() == 1 && mark.targetRows() == 1 && mark.highestBlock() > 0);
        }
    }

    @Test
    void theLedgerKeepsTheHighestVersionAndALoadBindsItsTable() throws Exception {
        try (TableLock lock = lock()) {
            Workspace workspace = committed(lock, Mode.APPEND);
            store().publish(lock, workspace, List.of());
            LedgerChange loaded = new LedgerChange.Loaded(workspace, Contents.NONE);
            store().record(lock, target().name(), loaded);
            assertThat(survey().isBound()).isTrue();
            assertThat(survey().last("file"))
                    .isEqualTo(new LedgerEntry(
                            workspace.plan().version(),
                            true,
                            "digest",
                            3,
                            Mode.APPEND,
                            new Landing(Blocks.NONE, Set.of())));

            store().record(lock, target().name(), new LedgerChange.Forgotten(new IdSelection("fi", true)));
            store().record(lock, target().name(), loaded);
            assertThat(survey().last("file"))
                    .matches(last ->
                            !last.loaded() && last.version() > workspace.plan().version());
        }
    }
}
