package io.github.clickhouselock.simulation;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.store.keeper.Bucket;
import io.github.clickhouselock.store.keeper.KeeperStore;
import io.github.clickhouselock.store.queue.QueueStore;
import io.github.clickhouselock.store.queue.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** One simulated table on virtual time, and the clients that run the real engine and protocol code against it. */
final class World {
    final VirtualLoop loop = new VirtualLoop();
    final Random random;
    /** The claims that an operator has begun to force-release. */
    final Set<String> forced = new HashSet<>();

    private final Protocol protocol;
    private final RemovedRule removed;
    private final List<Link> links = new ArrayList<>();
    private final List<Row> rows = new ArrayList<>();
    private final Map<Integer, List<Bucket>> buckets = new HashMap<>();
    private boolean faulty = true;

    record Client(LockEngine engine, Link link) {}

    World(long seed, Protocol protocol, RemovedRule removed) {
        random = new Random(seed);
        this.protocol = protocol;
        this.removed = removed;
    }

    /** Holds that were handed on within a client share it. */
    static String claimId(Hold hold) {
        String id = hold.info().id();
        int dot = id.indexOf('.');
        return dot < 0 ? id : id.substring(0, dot);
    }

    Client client(String name) {
        return client(name, new HashSet<>());
    }

    Client operator() {
        return client("operator", forced);
    }

    private Client client(String name, Set<String> reported) {
        Link link = new Link(loop, random);
        link.faulty = faulty;
        links.add(link);
        LockEngine engine = new LockEngine(
                loop,
                protocol == Protocol.QUEUE
                        ? new QueueStore(loop, new SimulatedQueueTable(link, rows, removed, name, reported), name, name)
                        : new KeeperStore(loop, new SimulatedKeeperTable(link, buckets, removed, reported), name));
        return new Client(engine, link);
    }

    /** As a client does that works on another lock in this one's row. */
    void writeRowOf(String name) {
        List<Bucket> revisions = buckets.get(Bucket.of(name));
        if (revisions != null) {
            Bucket row = revisions.get(revisions.size() - 1);
            revisions.add(new Bucket(row.revision() + 1, row.items(), row.now()));
        }
    }

    int statements() {
        return links.stream().mapToInt(link -> link.statements).sum();
    }

    int jointUpdates() {
        return links.stream().mapToInt(link -> link.jointUpdates).sum();
    }

    int patches() {
        return links.stream().mapToInt(link -> link.patches).sum();
    }

    /** From now on every link delivers every statement within milliseconds. */
    void heal() {
        faulty = false;
        links.forEach(link -> link.faulty = link.cut = false);
    }
}
