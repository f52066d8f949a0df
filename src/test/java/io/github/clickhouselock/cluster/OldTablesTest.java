package io.github.clickhouselock.cluster;

import static io.github.clickhouselock.cluster.Site.SALES;
import static io.github.clickhouselock.cluster.Site.assertExclude;
import static io.github.clickhouselock.cluster.Site.assertRefused;
import static io.github.clickhouselock.cluster.Site.assertSentTo;
import static io.github.clickhouselock.cluster.Site.tryOnce;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockClientBuilder;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.cluster.Site.Setup;
import io.github.clickhouselock.migration.Migration;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.NeedsReplicas;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Tables that were made before there was a choice. */
@NeedsReplicas
class OldTablesTest {
    private static String state(LockClient client) throws InterruptedException {
        try (Lease lease = client.acquire(SALES)) {
            return lease.readState();
        }
    }

    @ParameterizedTest
    @EnumSource
    void ofTwoTablesInUseOneGrantsAndTheOtherIsClosedWithItsData(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.useAlone(site.a, "of a");
            site.useAlone(site.b, "of b");

            assertThat(state(site.client(site.a))).isEqualTo("of a");
            assertSentTo(site.a, () -> site.client(site.b).acquire(SALES));

            assertThatThrownBy(() -> site.claimAsOldClient(site.b))
                    .hasMessageContaining(setup.isReplicated() ? "only server" : "behind");
            assertThat(site.b.query("SELECT value FROM " + site.qualified("_state") + " FINAL"))
                    .isEqualTo("of b");
            assertSentTo(site.a, () -> site.client(site.b).acquire(SALES));
            assertExclude(site.client(site.a), site.alone(site.a));
        }
    }

    @ParameterizedTest
    @EnumSource
    void aTableInUseBeatsAnEmptyOneWhoseClientComesFirst(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.alone(site.a).check();
            site.useAlone(site.b, "of b");
            try (Lease held = site.alone(site.b).acquire(SALES)) {
                assertSentTo(site.b, () -> site.client(site.a).acquire(SALES));

                held.renew();
                assertThat(tryOnce(site.client(site.b))).isEmpty();
                assertThatThrownBy(() -> site.claimAsOldClient(site.a)).isInstanceOf(IllegalStateException.class);
            }
            assertThat(state(site.client(site.b))).isEqualTo("of b");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "ATOMIC"})
    void aTableWhoseLocksHaveAgedOutBeatsANewOneByItsState(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.alone(site.a).check();
            site.useAlone(site.b, "of b");
            site.b.query("TRUNCATE TABLE " + site.qualified(""));

            assertSentTo(site.b, site.client(site.a)::check);
            assertThat(state(site.client(site.b))).isEqualTo("of b");
        }
    }

    @Test
    void noClientGetsKeeperBesideAQueueTableInUse() throws Exception {
        try (Site site = new Site(Setup.ATOMIC_WITH_KEEPER_MAP)) {
            List<Callable<LockClientBuilder>> ways = List.of(
                    () -> site.builder(site.a.url()),
                    () -> site.builder(site.a.url()).protocol(Protocol.KEEPER),
                    () -> site.builder(site.b.url()).protocol(Protocol.KEEPER),
                    () -> site.builder(site.cluster.serverUrl(site.database)),
                    () -> site.builder(site.blindUrl(site.a) + ",127.0.0.1:" + site.b.port()));
            for (int i = 0; i < ways.size(); i++) {
                site.table = "locks_" + i;
                site.useAlone(site.b, "of b");
                LockClient client = site.open(ways.get(i).call());

                assertSentTo(site.b, () -> client.acquire(SALES));
                assertThat(site.engine(site.a, "")).isEmpty();
                assertThat(state(site.client(site.b))).isEqualTo("of b");
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "REPLICATED_WITH_KEEPER_MAP"})
    void theMigrationThatTheErrorAdvisesLetsEveryServerGrant(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.useAlone(site.a, "of a");
            assertSentTo(site.a, site.client(site.b)::check);

            Migration.run(site.client(site.a), "moved", Protocol.KEEPER);

            assertRefused(() -> site.client(site.a).acquire(SALES)).hasMessageContaining("'moved'");
            site.table = "moved";
            assertThat(state(site.client(site.b))).isEqualTo("of a");
            assertExclude(site.client(site.a), site.client(site.b));
        }
    }

    @Test
    void inAReplicatedDatabaseAMigrationThatDiesAfterEachAlterIsFinishedByTheNext() throws Exception {
        try (Site site = new Site(Setup.REPLICATED_WITH_KEEPER_MAP)) {
            for (String last : List.of("TO closing", "has begun to close", "TO closed", "have moved")) {
                String moved = site.table + "_moved";
                site.useAlone(site.a, "of a");
                FaultProxy proxy = site.proxy(site.a);
                proxy.dropReply(sql -> sql.contains("ALTER TABLE") && sql.contains(last));

                assertThatThrownBy(() -> Migration.run(site.client(proxy.url()), moved, Protocol.KEEPER))
                        .isInstanceOf(LockStoreException.class);
                Migration.run(site.client(site.a), moved, Protocol.KEEPER);

                assertThatThrownBy(() -> site.claimAsOldClient(site.a)).hasMessageContaining("behind");
                site.table = moved;
                assertThat(state(site.client(site.b))).isEqualTo("of a");
                site.table = moved + "_next";
            }
            site.useAlone(site.a, "of a");
            assertRefused(() -> Migration.run(site.client(site.a), "other", Protocol.QUEUE))
                    .hasMessageContaining("Replicated database");
            assertThat(state(site.client(site.a))).isEqualTo("of a");
        }
    }

    /** As 1.2.0 left it. */
    private static void useKeeperWithoutAChoice(Site site) throws InterruptedException {
        try (Lease lease = site.open(site.blind(site.a)).acquire(SALES)) {
            lease.writeState("in keeper");
        }
        site.a.query("DROP TABLE " + site.qualified("_choice") + " SYNC");
    }

    @Test
    void aKeeperTableInUseIsJoinedFromAServerThatLacksIt() throws Exception {
        try (Site site = new Site(Setup.ATOMIC_WITH_KEEPER_MAP)) {
            useKeeperWithoutAChoice(site);

            assertThat(state(site.client(site.b))).isEqualTo("in keeper");
        }
    }

    @Test
    void aQueueTableThatLosesToKeeperIsClosed() throws Exception {
        try (Site site = new Site(Setup.ATOMIC_WITH_KEEPER_MAP)) {
            useKeeperWithoutAChoice(site);
            site.useAlone(site.b, "of b");

            assertThat(state(site.client(site.a))).isEqualTo("in keeper");
            assertRefused(site.client(site.b)::check).hasMessageContainingAll("protocol=keeper", "protocol=queue");
            assertThatThrownBy(() -> site.claimAsOldClient(site.b)).hasMessageContaining("behind");
        }
    }

    @Test
    void aKeeperTableThatLosesToQueueIsClosed() throws Exception {
        try (Site site = new Site(Setup.ATOMIC_WITH_KEEPER_MAP)) {
            LockClient running = site.open(site.blind(site.a));
            running.acquire(SALES).close();
            site.a.query("DROP TABLE " + site.qualified("_choice") + " SYNC");
            site.useAlone(site.b, "of b");

            assertThat(state(site.client(site.b))).isEqualTo("of b");
            assertSentTo(site.b, site.client(site.a)::check);
            assertSentTo(site.b, () -> running.acquire(SALES));
        }
    }

    @ParameterizedTest
    @CsvSource({"ATOMIC, false", "ATOMIC, true", "REPLICATED, false", "REPLICATED, true"})
    void settingQueueOpensAClosedTableForGood(Setup setup, boolean isRunning) throws Exception {
        try (Site site = new Site(setup)) {
            site.useAlone(site.a, "of a");
            site.useAlone(site.b, "of b");
            LockClient running = site.alone(site.b);
            running.check();
            site.client(site.a).check();
            assertSentTo(site.a, site.client(site.b)::check);
            assertThatThrownBy(() -> site.claimAsOldClient(site.b)).isInstanceOf(IllegalStateException.class);

            assertThat(state(isRunning ? running : site.alone(site.b))).isEqualTo("of b");

            assertSentTo(site.a, site.client(site.b)::check);
            site.claimAsOldClient(site.b);
        }
    }

    @Test
    void aBalancerCannotHandTheClosingToTheWinner() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.useAlone(site.a, "of a");
            site.useAlone(site.b, "of b");
            site.client(site.a).check();
            FaultProxy proxy = site.proxy(site.b);
            Gate closing = proxy.holdRequest(sql -> sql.contains("RENAME COLUMN"));
            CompletableFuture<Lease> refused = site.client(proxy.url()).acquireAsync(SALES);

            closing.awaitArrival();
            proxy.target(site.a.url());
            closing.open();

            assertThatThrownBy(refused::join).hasMessageContaining("could not be closed");
            site.claimAsOldClient(site.a);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "ATOMIC"})
    void aTableInUseThatCouldNotBeSeenStaysOpenAndWinsByTheStepsInTheError(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.useAlone(site.b, "of b");
            site.open(site.blind(site.a)).acquire(SALES).close();

            Throwable refusal = catchThrowable(site.open(site.blind(site.b))::check);
            site.claimAsOldClient(site.b);
            String drop = Pattern.compile("DROP TABLE .* SYNC")
                    .matcher(refusal.getMessage())
                    .results()
                    .findFirst()
                    .orElseThrow()
                    .group();
            site.closeClients();
            site.cluster.servers().forEach(server -> server.query(drop));

            assertThat(state(site.open(site.blind(site.b)))).isEqualTo("of b");
            assertSentTo(site.b, site.open(site.blind(site.a))::check);
        }
    }
}
