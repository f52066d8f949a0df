package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.run.Answer;
import io.github.clickhouselock.store.StoreException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;

/** One seeded run: three nodes load a few files through faults, and then an operator ends whatever is in doubt. */
final class LoadHistory {
    private static final int NODES = 3;
    private static final int TRIES_OF_EACH = 3;
    private static final int ROUNDS_TO_FINISH = 20;

    private final Random random;
    private final ModelServer server;
    private final Mode mode;
    private final Scheduler scheduler;
    private final Faults faults;
    private final List<ModelFile> files = new ArrayList<>();
    private final boolean sharesCommits;

    private interface Work {
        void run() throws InterruptedException;
    }

    LoadHistory(long seed, RemovedRule removed, boolean onReplicas) {
        random = new Random(new SplittableRandom(seed).nextLong());
        server = onReplicas ? new ModelCluster(removed, random) : new ModelServer(removed);
        mode = List.of(Mode.APPEND, Mode.APPEND, Mode.REPLACE_PARTITIONS, Mode.REPLACE_TABLE)
                .get(random.nextInt(4));
        scheduler = new Scheduler(random);
        faults = new Faults(random, server, scheduler, mode);
        faults.stallsAPlan = seed % 10 == 3;
        sharesCommits = mode == Mode.APPEND && seed % 4 == 0;
        for (int i = 1 + random.nextInt(2) + (sharesCommits ? 2 : 0); i > 0; i--) {
            ModelFile file = new ModelFile(
                    "file" + i,
                    List.of(List.of("a"), List.of("a", "b"), List.of("a", "a", "b"))
                            .get(random.nextInt(3)));
            files.add(file);
            server.witness.expect(file);
        }
        Faults.PARTITIONS.forEach(partition -> server.insert(partition, "old#" + partition));
    }

    /** Returns its witness, who has the first violation if there was one. */
    Witness run() {
        scheduler.run(Collections.nCopies(NODES, this::liveAndDie));
        faults.heal();
        Set<ModelFile> waiting = new LinkedHashSet<>(files);
        Node last = newNode();
        for (int round = 0;
                round < ROUNDS_TO_FINISH
                        && server.witness.violation == null
                        && !(waiting.isEmpty() && server.spaces.isEmpty());
                round++) {
            attempt(last::cleanup);
            attempt(() -> settleOne(last));
            for (ModelFile file : List.copyOf(waiting)) {
                attempt(() -> {
                    // Offered again after its partitions were replaced, it may be questioned, which changes nothing.
                    boolean isSuperseded = mode != Mode.APPEND
                            && !server.ledger.entries(file.ids()).isEmpty();
                    if (isSuperseded || last.load(file, mode)) {
                        waiting.remove(file);
                    }
                });
            }
        }
        faults.deliverAll();
        server.witness.require(waiting.isEmpty() && server.spaces.isEmpty(), () -> "the loads never end");
        files.forEach(file -> server.witness.requireIn(file, mode));
        if (mode == Mode.APPEND) {
            server.witness.requireOnce(faults.othersRows);
            server.witness.require(!server.events.rows().contains(ModelFile.BAD.row(0)), () -> "a bad file was loaded");
        }
        return server.witness;
    }

    private Node newNode() {
        Node node = new Node(server.store(faults.network()));
        faults.nodes.add(node);
        return node;
    }

    private void liveAndDie() {
        for (int tries = 0; tries < TRIES_OF_EACH && server.witness.violation == null; tries++) {
            Node node = newNode();
            ModelFile file = files.get(random.nextInt(files.size()));
            attempt(
                    switch (random.nextInt(6)) {
                        case 0 -> node::cleanup;
                        case 1, 2 ->
                            () -> node.loadAndThen(file, mode, () -> server.witness.sawJobWrite(faults.insert()));
                        default -> sharesCommits ? () -> node.append(someFiles()) : () -> node.load(file, mode);
                    });
            if (random.nextBoolean()) {
                server.locks.expireLeasesOf(node);
            }
        }
    }

    /** Those of two nodes overlap, and half of them have a bad file among them. */
    private List<ModelFile> someFiles() {
        List<ModelFile> some = new ArrayList<>(files);
        Collections.shuffle(some, random);
        some.subList(0, random.nextInt(2)).clear();
        if (random.nextBoolean()) {
            some.add(random.nextInt(some.size() + 1), ModelFile.BAD);
        }
        return some;
    }

    private static void attempt(Work work) {
        try {
            work.run();
        } catch (StoreException | InDoubt | Faults.Death failed) {
            // The next try starts afresh.
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** As an operator who looks at the rows, and decides the first undecided part. */
    private void settleOne(Node node) throws InterruptedException {
        ModelServer.Space space = server.spaces.values().stream()
                .filter(each -> each.workspace.needsOperator())
                .findFirst()
                .orElse(null);
        if (space != null) {
            String id = space.workspace.load().id();
            List<String> undecided = space.workspace.plan().doubt().undecided();
            String part = undecided.isEmpty() ? null : undecided.get(0);
            server.witness.sawDecision(id);
            node.settle(id, part, part != null && isIn(space, part) ? Answer.ALREADY_LOADED : Answer.PUBLISH);
        }
    }

    private boolean isIn(ModelServer.Space space, String name) {
        int source = name.contains(":") ? Integer.parseInt(name.substring(1, name.indexOf(':'))) : 0;
        String bare = name.substring(name.indexOf(':') + 1);
        if (mode != Mode.APPEND) {
            return server.witness.hasReplaced(space.workspace.load().id(), bare);
        }
        List<String> stored = server.table(space.workspace.plan().moves().stream()
                        .filter(move -> move.source() == source)
                        .findFirst()
                        .orElseThrow()
                        .into())
                .rows();
        return space.sources.get(source).parts.stream()
                .filter(part -> part.name().equals(bare) || part.partition.equals(bare))
                .allMatch(part -> stored.containsAll(part.rows));
    }
}
