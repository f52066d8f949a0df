package io.github.clickhouselock.cluster;

import static io.github.clickhouselock.cluster.Site.SALES;
import static io.github.clickhouselock.cluster.Site.assertExclude;
import static io.github.clickhouselock.cluster.Site.assertGranted;
import static io.github.clickhouselock.cluster.Site.assertSentTo;
import static io.github.clickhouselock.cluster.Site.tryOnce;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.cluster.Site.Setup;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Clients, Keeper and servers that fail while the choice is made. */
@NeedsReplicas
class InterruptedChoiceTest {
    @ParameterizedTest
    @EnumSource
    void aClientThatDiesAfterAnyStatementLeavesOneServerOrKeeperToGrant(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            int statements = 0;
            for (boolean died = true; died; site.closeClients()) {
                site.table = "locks_" + ++statements;
                died = diesAfter(site, site.a, statements);

                LockClient second = site.client(site.b);
                Throwable refusal = catchThrowable(() -> site.hold(second));
                LockClient first = site.client(site.a);
                if (setup.hasKeeperMap()) {
                    assertThat(refusal).isNull();
                    assertThat(tryOnce(first)).isEmpty();
                } else if (refusal == null) {
                    assertSentTo(site.b, () -> first.acquire(SALES));
                } else {
                    assertSentTo(site.a, () -> second.acquire(SALES));
                    assertGranted(first);
                }
            }
            assertThat(statements).isGreaterThan(10);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "REPLICATED"})
    void aLoserThatDiesAfterAnyStatementLeavesTheTableInUseToWin(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            int statements = 0;
            for (boolean died = true; died; site.closeClients()) {
                site.table = "locks_" + ++statements;
                site.alone(site.a).check();
                site.hold(site.alone(site.b));
                died = diesAfter(site, site.a, statements);

                assertSentTo(site.b, site.client(site.a)::check);
                assertThatThrownBy(() -> site.claimAsOldClient(site.a)).isInstanceOf(IllegalStateException.class);
                assertThat(tryOnce(site.client(site.b))).isEmpty();
            }
            assertThat(statements).isGreaterThan(10);
        }
    }

    /** The last statement runs, and its reply is lost. False if the client's start takes fewer. */
    private static boolean diesAfter(Site site, LocalClickHouse server, int statements) {
        FaultProxy proxy = site.proxy(server);
        AtomicInteger sent = new AtomicInteger();
        proxy.chaos(sql -> switch (Integer.signum(sent.incrementAndGet() - statements)) {
            case -1 -> FaultProxy.Fault.NONE;
            case 0 -> FaultProxy.Fault.DROP_REPLY;
            default -> FaultProxy.Fault.DROP_REQUEST;
        });
        try (LockClient client = site.builder(proxy.url()).build()) {
            assertThat(catchThrowable(client::check))
                    .satisfiesAnyOf(
                            failure -> assertThat(failure).isNull(),
                            failure -> assertThat(failure).isInstanceOf(LockStoreException.class));
        }
        return sent.get() >= statements;
    }

    private static void assertWaits(LockClient client, String reason) {
        assertThatThrownBy(client::check)
                .hasMessageContaining(reason)
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).isTrue());
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "ATOMIC"})
    void whileKeeperIsDownNothingIsChosenAndAChosenQueueGoesOn(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.client(site.a).check();
            LockClient ofChosenTable = site.client(site.a);
            site.table = "fresh";
            LockClient first = site.client(site.a);
            LockClient second = site.client(site.b);
            site.cluster.stopZooKeeper();
            try {
                assertWaits(first, "Keeper");
                assertWaits(second, "Keeper");
                assertThat(site.engine(site.a, "") + site.engine(site.b, "")).isEmpty();
                if (!setup.hasKeeperMap()) {
                    assertGranted(ofChosenTable);
                }
            } finally {
                site.cluster.restartZooKeeper();
            }

            site.hold(first);
            if (setup.hasKeeperMap()) {
                await().ignoreExceptions().untilAsserted(second::check);
                assertThat(tryOnce(second)).isEmpty();
            } else {
                assertSentTo(site.a, () -> second.acquire(SALES));
            }
        }
    }

    @Test
    void aReplicaThatIsDownHoldsUpOnlyTheChoicesThatItCouldChange() throws Exception {
        try (Site site = new Site(Setup.ATOMIC_WITH_KEEPER_MAP)) {
            site.table = "in_keeper";
            site.client(site.b).acquire(SALES).close();
            LockClient ofKeeperTable = site.client(site.a);
            site.table = "asked_for";
            LockClient withKeeperSet = site.open(site.builder(site.a.url()).protocol(Protocol.KEEPER));
            site.table = "in_use_there";
            site.useAlone(site.b, "of b");
            LockClient undecided = site.client(site.a);

            site.b.kill();
            try {
                assertWaits(undecided, "cannot be asked");
                assertGranted(ofKeeperTable);
                assertGranted(withKeeperSet);
            } finally {
                site.b.restart();
            }

            assertSentTo(site.b, () -> undecided.acquire(SALES));
            assertExclude(site.client(site.b), site.client(site.b));
        }
    }
}
