package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Sees all that really happens in the model, and notes the first thing that must never happen. */
final class Witness {
    private final ModelServer server;
    private final Map<String, ModelFile> files = new HashMap<>();
    /** Each as the file's id and the partition. */
    private final Set<String> replaced = new HashSet<>();
    /** For each committed workspace, the rows that a holder of the lock has written since. */
    private final Map<TableName, Set<String>> writtenSinceCommit = new HashMap<>();

    private final Set<TableName> mustNotCommit = new HashSet<>();
    private final Set<String> decided = new HashSet<>();
    private boolean jobHoldsTheLock;
    private boolean hasRestarted;
    private boolean evidenceIsGone;
    private boolean jobHasWritten;
    private boolean wasForced;
    String violation;
    int doubts;
    int publishes;
    int sharedCommits;

    Witness(ModelServer server) {
        this.server = server;
    }

    void require(boolean holds, Supplier<String> otherwise) {
        if (!holds && violation == null) {
            violation = otherwise.get();
        }
    }

    void expect(ModelFile file) {
        files.put(file.id(), file);
    }

    void sawJob(boolean holdsTheLock) {
        jobHoldsTheLock = holdsTheLock;
    }

    void sawJobWrite(String row) {
        jobHasWritten = true;
        writtenSinceCommit.values().forEach(rows -> rows.add(row));
    }

    void sawRestart() {
        hasRestarted = true;
    }

    void sawForceRelease() {
        wasForced = true;
    }

    void sawEvidenceGo() {
        evidenceIsGone = true;
    }

    /** An operator has answered for this load. */
    void sawDecision(String id) {
        decided.add(id);
    }

    void sawCertainFailure(TableName stem) {
        mustNotCommit.add(stem);
        require(!writtenSinceCommit.containsKey(stem), () -> "a load failed for certain, and was committed");
    }

    void sawCommit(Workspace workspace) {
        require(!mustNotCommit.contains(workspace.stem()), () -> "a load failed for certain, and was then committed");
        writtenSinceCommit.putIfAbsent(workspace.stem(), new HashSet<>());
    }

    void sawPlan(Workspace workspace) {
        if (workspace.needsOperator()) {
            doubts++;
            boolean hasCause = workspace.load().mode() == Mode.APPEND
                    ? hasRestarted && (evidenceIsGone || workspace.isOnReplicas())
                    : hasRestarted || jobHasWritten || evidenceIsGone || wasForced;
            // Two nodes that both believe in their hold can keep taking a load from each other.
            boolean wasFoughtOver =
                    wasForced && workspace.plan().doubt().reason().contains("can no longer be published");
            require(
                    hasCause || wasFoughtOver,
                    () -> "a doubt has no cause: " + workspace.plan().doubt());
        }
    }

    void sawPublish() {
        publishes++;
        require(!jobHoldsTheLock, () -> "a load was published while another held the lock");
    }

    void sawReplacement(Workspace workspace, String partition, List<ModelTable.Stored> erased) {
        String id = workspace.load().id();
        boolean isFirst = replaced.add(id + "/" + partition);
        if (!decided.contains(id)) {
            // A proxy may repeat a statement at once, which then replaces the file's rows with themselves.
            require(
                    isFirst
                            || erased.stream()
                                    .flatMap(part -> part.rows.stream())
                                    .allMatch(row -> row.startsWith(id)),
                    () -> id + " replaced partition " + partition + " again, and erased other rows");
            Set<String> newer = writtenSinceCommit.getOrDefault(workspace.stem(), Set.of());
            require(
                    erased.stream().flatMap(part -> part.rows.stream()).noneMatch(newer::contains),
                    () -> id + " erased rows that were written after its commit");
        }
    }

    /** The replacement has taken the old rows, and its own are gone. */
    void sawLoss(Workspace workspace, String partition) {
        replaced.remove(workspace.load().id() + "/" + partition);
    }

    boolean hasReplaced(String id, String partition) {
        return replaced.contains(id + "/" + partition);
    }

    LedgerChange sawLoaded(LedgerChange.Loaded loaded) {
        loaded.workspace().ids().stream()
                .filter(files::containsKey)
                .forEach(
                        id -> requireIn(files.get(id), loaded.workspace().load().mode()));
        sharedCommits += loaded.workspace().ids().size() > 1 ? 1 : 0;
        return loaded;
    }

    void requireIn(ModelFile file, Mode mode) {
        if (mode == Mode.APPEND) {
            requireOnce(file.rows());
        } else {
            require(
                    file.partitions().stream().allMatch(partition -> hasReplaced(file.id(), partition)),
                    () -> file.id() + " counts as loaded, and has not replaced all of its partitions");
        }
    }

    void requireOnce(List<String> rows) {
        for (ModelTable table : List.of(server.events, server.total)) {
            List<String> stored = table.rows();
            for (String row : rows) {
                int times = Collections.frequency(stored, row);
                require(times == 1, () -> "row " + row + " is in a table " + times + " times");
            }
        }
    }
}
