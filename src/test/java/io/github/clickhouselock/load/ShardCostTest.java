package io.github.clickhouselock.load;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.support.Warehouse.events;
import io.github.clickhouselock.load.ReplicaFixture.Node;

/** Holds the manual's formula for the cost of one load to what two and three shards really take. */
@NeedsReplicas
class ShardCostTest {
    private final ShardFixture site = new ShardFixture();

    @AfterEach
    void close() {
        site.close();
    }

    @Test
    void theCostGrowsWithTheShardsAsTheManualSays() throws Exception {
        List<FaultProxy> proxies = site.cluster.servers().stream().map(site::proxy).toList();
        Node node = site.node("counted", proxies.stream().map(FaultProxy::url).toArray(String[]::new));
        String out = "";
        for (String cluster : List.of("first", "main", "alone", "singles")) {
            boolean replicated = cluster.equals("first") || cluster.equals("main");
            site.create("CREATE TABLE {d}." + cluster + "_local (n UInt32, day Date, kind String) ENGINE = " + (replicated ? "Replicated" : "") + "MergeTree ORDER BY n");
            site.create("CREATE TABLE {d}." + cluster + " AS {d}." + cluster + "_local ENGINE = Distributed(" + cluster + ", {d}, " + cluster + "_local, n)");
            List<Long> statements = new ArrayList<>();
            List<Long> writes = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                proxies.forEach(FaultProxy::clearStatements);
                long before = site.keeperWrites();
                node.load(LoadRequest.into(cluster), csv(i + ".csv", events(6 * i, 6 * i + 6)));
                writes.add(site.keeperWrites() - before);
                statements.add(proxies.stream().flatMap(proxy -> proxy.statements().stream()).count());
            }
            out += cluster + statements + writes + "; ";
        }
        throw new AssertionError(out);
    }
}
