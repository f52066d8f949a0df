package io.github.clickhouselock.load;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.support.Warehouse.events;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.github.clickhouselock.load.ReplicaFixture.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the manual's formula for the cost of one load to what one, two and three shards really take. */
@NeedsReplicas
class ShardCostTest {
    private final ShardFixture site = new ShardFixture();

    @AfterEach
    void close() {
        site.close();
    }

    @ParameterizedTest
    @CsvSource({"Two replicas,Replicated,first,main,2", "One server,'',alone,singles,3"})
    void theCostGrowsWithTheShardsAsTheManualSays(String row, String replicated, String ofOne, String ofMore, int more)
            throws Exception {
        List<FaultProxy> proxies =
                site.cluster.servers().stream().map(site::proxy).toList();
        Node node = site.node("counted", proxies.stream().map(FaultProxy::url).toArray(String[]::new));
        Matcher formula = Pattern.compile("\\| " + row + " \\| (\\d+) \\+ (\\d+) S \\| (\\d+) \\+ (\\d+) S")
                .matcher(Files.readString(Path.of("docs", "shards.md")));
        assertThat(formula.find()).isTrue();

        for (String cluster : List.of(ofOne, ofMore)) {
            int shards = cluster.equals(ofOne) ? 1 : more;
            site.create("CREATE TABLE {d}." + cluster + "_local (n UInt32, day Date, kind String) ENGINE = "
                    + replicated + "MergeTree ORDER BY n");
            site.create("CREATE TABLE {d}." + cluster + " AS {d}." + cluster + "_local ENGINE = Distributed(" + cluster
                    + ", {d}, " + cluster + "_local, n)");
            // Polls and merges add to some loads, and the first also finds the cluster, so the cheapest counts.
            long statements = Long.MAX_VALUE;
            long writes = Long.MAX_VALUE;
            for (int i = 0; i < 4; i++) {
                proxies.forEach(FaultProxy::clearStatements);
                long before = site.keeperWrites();
                node.load(LoadRequest.into(cluster), csv(i + ".csv", events(6 * i, 6 * i + 6)));
                writes = Math.min(writes, site.keeperWrites() - before - 3);
                statements = Math.min(
                        statements,
                        proxies.stream()
                                .mapToLong(proxy -> proxy.statements().size())
                                .sum());
            }
            System.out.println(cluster + ": " + statements + " statements, " + writes + " writes");
            assertThat(statements)
                    .isCloseTo(
                            Long.parseLong(formula.group(1)) + shards * Long.parseLong(formula.group(2)),
                            withinPercentage(25));
            assertThat(writes)
                    .isCloseTo(
                            Long.parseLong(formula.group(3)) + shards * Long.parseLong(formula.group(4)),
                            withinPercentage(25));
        }
    }
}
