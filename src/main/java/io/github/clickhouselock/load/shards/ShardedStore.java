package io.github.clickhouselock.load.shards;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.replicas.ReplicatedStore;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.SideBySide;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Loads through a {@code Distributed} table. Its one commit and its ledger are kept as those of replicas are, and its rows are in the shards' stores. */
public final class ShardedStore extends ReplicatedStore {
    private final ShardFinder finder;
    private final Map<Mode, List<TargetGraph>> graphs = new ConcurrentHashMap<>();
    private volatile @Nullable Topology topology;

    ShardedStore(ReplicatedStore server, ShardFinder finder, @Nullable Topology topology) {
        super(server);
        this.finder = finder;
        this.topology = topology;
    }

    private Topology topology(TableName target) {
        Topology known = topology;
        if (known == null) {
            known = finder.find(catalog, target);
            topology = known;
        }
        return known;
    }

    @Override
    public boolean isSharded() {
        return true;
    }

    @Override
    public List<Shard> shardsOf(TableName target) {
        return topology(target).shards();
    }

    @Override
    public CatalogStore forRejects(TableName target) {
        return topology(target).ofSender();
    }

    @Override
    public List<Supplier<LoadStore>> shards(List<String> ids) {
        return finder.byIds(ids);
    }

    /** That of each shard's table, which {@code reader} reads. */
    public List<TargetGraph> graphsOf(
            TableName target, Mode mode, BiFunction<LoadCatalog, TableName, TargetGraph> reader) {
        Topology known = topology(target);
        List<TargetGraph> found = SideBySide.map(
                known.shards(), shard -> reader.apply(shard.store().catalog(), known.local()));
        Described first = found.get(0).root();
        if (!found.stream()
                .map(TargetGraph::root)
                .allMatch(each -> each.engine().equals(first.engine()) && each.isBuiltLike(first))) {
            throw ShardFinder.differs(known.local());
        }
        if (!first.keepsRows()) {
            throw StoreException.refused("Table " + known.local() + " is a Null table. A load through " + target
                    + " needs a MergeTree table on each shard");
        }
        graphs.put(mode, found);
        return found;
    }

    /** Its fingerprint also changes with the cluster, and with a table or a view of any shard. */
    @Override
    public Survey survey(Question question) {
        Survey survey = super.survey(question);
        return question.watched().isEmpty() || isAsRead(question.target())
                ? survey
                : new Survey(
                        question,
                        survey.workspaces(),
                        survey.entries(),
                        survey.ofName(),
                        survey.ofTable(),
                        survey.fingerprint() + 1,
                        survey.clock());
    }

    private boolean isAsRead(TableName target) {
        Topology known = topology(target);
        return !SideBySide.map(
                        IntStream.range(0, known.shards().size()).boxed().toList(), shard -> isAsRead(known, shard))
                .contains(false);
    }

    private boolean isAsRead(Topology known, int place) {
        LoadCatalog shard = known.shards().get(place).store().catalog();
        Cluster cluster = known.clusters().get(place);
        return Cluster.read(shard.server(), cluster.name()).equals(cluster)
                && graphs.values().stream()
                        .map(ofShards -> ofShards.get(place).definitions())
                        .distinct()
                        .allMatch(read -> shard.fingerprintOf(read.tables()) == read.fingerprint());
    }

    @Override
    public Contents visible(TableName table) {
        Topology known = topology(table);
        return Contents.ofShards(
                known.shards().stream().map(Shard::id).toList(),
                SideBySide.map(known.shards(), shard -> shard.store().visible(known.local())));
    }

    @Override
    public void awaitQuiet(Workspace workspace) {
        // This server may be of another shard than that table, and would take it for dropped.
        if (!workspace.isSharded()) {
            throw new OutOfReach("its name is now that of a Distributed table. Run: clickhouse-lock cleanup");
        }
    }

    @Override
    protected void shareLedger(TableName target) {
        // Each shard's server has joined it on being found.
    }
}
