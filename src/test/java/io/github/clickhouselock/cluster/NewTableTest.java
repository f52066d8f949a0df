package io.github.clickhouselock.cluster;

import static io.github.clickhouselock.cluster.Site.SALES;
import static io.github.clickhouselock.cluster.Site.assertExclude;
import static io.github.clickhouselock.cluster.Site.assertGranted;
import static io.github.clickhouselock.cluster.Site.assertSentTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.cluster.Site.Setup;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.NeedsReplicas;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A table that no server has yet, and clients with no protocol set. */
@NeedsReplicas
class NewTableTest {
    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "REPLICATED_WITH_KEEPER_MAP"})
    void nodesOfTwoReplicasExcludeEachOtherUnderKeeper(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            LockClient first = site.client(site.a);
            LockClient second = site.client(site.b);

            assertExclude(first, second);

            first.finishedKeys("inbox").mark("a.csv", Duration.ofDays(1));
            assertThat(second.finishedKeys("inbox").list("")).hasSize(1);
            assertThat(site.engine(site.b, "")).isEqualTo("KeeperMap");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC", "REPLICATED"})
    void withoutKeeperMapTheFirstServerGrantsAndTheSecondIsRefusedEverything(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            assertExclude(site.client(site.a), site.client(site.a));

            LockClient second = site.client(site.b);
            assertSentTo(site.a, () -> second.acquire(SALES));
            assertSentTo(site.a, second::check);
            assertSentTo(site.a, () -> second.list("*"));
            assertSentTo(site.a, () -> second.internals().storedStates().of("sales"));
            assertSentTo(site.a, () -> second.finishedKeys("inbox").mark("a.csv", Duration.ofDays(1)));
            assertSentTo(site.a, () -> second.history("*", Instant.EPOCH));
            assertExclude(site.client(site.a), site.client(site.a));
        }
    }

    @Test
    void serversThatKnowNothingOfEachOtherAgreeThroughKeeper() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.hold(site.open(site.blind(site.a)));

            assertSentTo(site.a, () -> site.open(site.blind(site.b)).acquire(SALES));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC", "REPLICATED"})
    void aProposalThatArrivesLateLoses(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            FaultProxy proxy = site.proxy(site.b);
            Gate proposal = proxy.holdRequest(sql -> sql.contains("ReplicatedMergeTree"));
            CompletableFuture<Lease> late = site.client(proxy.url()).acquireAsync(SALES);
            assertThat(proposal.awaitArrival()).contains(site.b.query("SELECT serverUUID()"));

            site.hold(site.client(site.a));
            proposal.open();

            assertThatThrownBy(late::join).hasMessageContaining(site.a.query("SELECT serverUUID()"));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC", "REPLICATED"})
    void aProxyThatMovesToAnotherServerGetsItsClientsRefused(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            FaultProxy proxy = site.proxy(site.a);
            LockClient running = site.client(proxy.url());
            running.acquire(SALES).close();

            proxy.target(site.b.url());

            assertSentTo(site.a, () -> running.acquire(SALES.withKey("other")));
            assertSentTo(site.a, () -> site.client(proxy.url()).acquire(SALES));
        }
    }

    @Test
    void aProxyThatMovesJustAfterTheChoiceOpensNoTableOnTheOtherServer() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.hold(site.client(site.a));
            FaultProxy proxy = site.proxy(site.a);
            Gate choice = proxy.holdReply(sql -> sql.contains("locks_choice"));
            CompletableFuture<Lease> rival = site.client(proxy.url()).acquireAsync(SALES);

            choice.awaitArrival();
            proxy.target(site.b.url());
            choice.open();

            assertThatThrownBy(rival::join).hasMessageContaining("Point every client at that server");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "REPLICATED_WITH_KEEPER_MAP"})
    void aBalancerGetsKeeper(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            FaultProxy balancer = site.proxy(site.a);
            balancer.balance(List.of(site.a.url(), site.b.url()));

            assertExclude(site.client(balancer.url()), site.client(site.b));
        }
    }

    @Test
    void theManualsQueryShowsTheChoice() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.table = "camel_lock";
            site.client(site.a).check();
            String query = Files.readAllLines(Path.of("docs", "deployment.md")).stream()
                    .filter(line -> line.startsWith("SELECT comment"))
                    .findFirst()
                    .orElseThrow();

            assertThat(site.a.query(query.replace("'etl'", "'" + site.database + "'")))
                    .contains("|queue|", ":" + site.a.port());
        }
    }

    @Test
    void aServerThatIsSetToQueueStandsAlone() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.hold(site.client(site.a));
            FaultProxy proxy = site.proxy(site.b);

            assertGranted(site.open(site.builder(proxy.url()).protocol(Protocol.QUEUE)));
            assertThat(proxy.statements()).noneMatch(sql -> sql.contains("choice") || sql.contains("system.clusters"));
        }
    }

    @Test
    void aDatabaseThatIsMadeAnewAtOnceCanBeJoinedAgain() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.client(site.a).check();
            site.a.query("DROP DATABASE " + site.database);
            site.a.query("CREATE DATABASE " + site.database);

            assertGranted(site.client(site.a));
        }
    }
}
