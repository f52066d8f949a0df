package io.github.clickhouselock.cluster;

import static io.github.clickhouselock.cluster.Site.SALES;
import static io.github.clickhouselock.cluster.Site.assertRefused;
import static io.github.clickhouselock.cluster.Site.assertSentTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockClientBuilder;
import io.github.clickhouselock.LockHistoryEntry;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.cluster.Site.Setup;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The tables that each server has for itself. */
@NeedsReplicas
class HistoryAndLedgerTest {
    private static void hold(LockClientBuilder builder, String owner) throws InterruptedException {
        try (LockClient client =
                builder.owner(owner).history(Duration.ofDays(1)).build()) {
            client.acquire(SALES).close();
        }
    }

    private static List<String> owners(LockClient reader) {
        return reader.history("sales", Instant.EPOCH).stream()
                .map(LockHistoryEntry::owner)
                .toList();
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "REPLICATED_WITH_KEEPER_MAP"})
    void aReaderGetsTheHistoryOfEveryServerOrAnError(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            hold(site.builder(site.a.url()).protocol(Protocol.KEEPER), "on a");
            hold(site.builder(site.b.url()).protocol(Protocol.KEEPER), "on b");
            FaultProxy link = site.proxy(site.b);
            LockClient ofBoth = site.client(site.a.url() + link.url().replace("http://", ","));

            assertRefused(() -> owners(site.client(site.a))).hasMessageContainingAll("2 servers", "serverUrl");
            assertRefused(() -> owners(site.open(site.blind(site.b)))).hasMessageContaining("2 servers");
            assertThat(owners(ofBoth)).containsExactly("on a", "on b");

            link.target(site.a.url());
            assertRefused(() -> owners(ofBoth)).hasMessageContaining("2 servers");
            link.balance(List.of(site.a.url(), site.b.url()));
            assertThatThrownBy(() -> owners(ofBoth)).isInstanceOf(LockStoreException.class);
            link.cut();
            assertThatThrownBy(() -> owners(ofBoth)).hasMessageContaining(link.url());
        }
    }

    @Test
    void aReplicatedHistoryTableIsReadFromAnyServer() throws Exception {
        try (Site site = new Site(Setup.REPLICATED_WITH_KEEPER_MAP)) {
            site.builder(site.a.url()).protocol(Protocol.KEEPER).ddl().stream()
                    .filter(sql -> sql.contains("locks_history"))
                    .forEach(
                            sql -> site.a.query(sql.replace("= ReplacingMergeTree", "= ReplicatedReplacingMergeTree")));
            hold(site.builder(site.a.url()), "on a");
            hold(site.builder(site.b.url()), "on b");
            site.a.query("SYSTEM SYNC REPLICA " + site.qualified("_history"));

            assertThat(owners(site.client(site.a))).containsExactly("on a", "on b");
        }
    }

    @Test
    void underQueueHistoryIsOnTheChosenServerAlone() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            hold(site.builder(site.a.url()), "on a");
            assertSentTo(site.a, () -> hold(site.builder(site.b.url()), "on b"));
            FaultProxy proxy = site.proxy(site.a);
            LockClient reader = site.client(proxy.url());

            assertThat(owners(reader)).containsExactly("on a");
            assertThat(site.engine(site.b, "_history")).isEmpty();
            proxy.target(site.b.url());
            assertSentTo(site.a, () -> owners(reader));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"ATOMIC_WITH_KEEPER_MAP", "ATOMIC"})
    void aFileThatOneServerHasLoadedIsNotLoadedByAnother(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            String target = site.database + ".events";
            site.cluster
                    .servers()
                    .forEach(server ->
                            server.query("CREATE TABLE " + target + " (n UInt8) ENGINE = MergeTree ORDER BY n"));
            LoadRequest request = LoadRequest.into(target);
            try (Loader first = new Loader(site.client(site.a));
                    Loader second = new Loader(site.client(site.b))) {
                first.load(request, LoadBody.text("n\n1\n").named("a.csv"));

                assertRefused(() -> second.load(request, LoadBody.text("n\n1\n").named("a.csv")))
                        .hasMessageContaining("Point every");
            }
            assertThat(site.a.query("SELECT count() FROM " + target)).isEqualTo("1");
            assertThat(site.b.query("SELECT count() FROM " + target)).isEqualTo("0");
        }
    }
}
