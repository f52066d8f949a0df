package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.lang.reflect.Proxy;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ClientThreadsTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @ParameterizedTest
    @EnumSource(Protocol.class)
    void anErrorOnOneOfTheClientsThreadsReachesTheCallerByName(Protocol protocol) {
        DataSource broken = (DataSource) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {DataSource.class}, (source, method, arguments) -> {
                    throw new OutOfMemoryError("thrown by the test");
                });
        LockClient client = db.closing(
                LockClient.builder().dataSource(broken).protocol(protocol).build());
        assertThatThrownBy(() -> client.acquire(db.tryOnce("sales")))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContaining("OutOfMemoryError")
                .hasMessageNotContaining("did not answer");
        assertThatThrownBy(() -> client.status("sales"))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContaining("OutOfMemoryError");
    }

    @Test
    void futuresCompleteAndLossesAreReportedOnTheUsersExecutor() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient client = db.closing(db.builder(proxy.url())
                .executor(task -> new Thread(task, "the user's").start())
                .build());
        Gate read = proxy.holdRequest(READ);
        CompletableFuture<Lease> wait = client.acquireAsync(db.request("sales"));
        CompletableFuture<String> grantedOn =
                wait.thenApply(lease -> Thread.currentThread().getName());
        read.open();
        assertThat(get(grantedOn)).isEqualTo("the user's");
        CompletableFuture<String> lostOn = new CompletableFuture<>();
        get(wait).onLost(loss -> lostOn.complete(Thread.currentThread().getName()));
        client.forceRelease("sales");
        assertThat(get(lostOn)).isEqualTo("the user's");
    }

    @Test
    void aTaskThatTheUsersExecutorRejectsStillRuns() throws Exception {
        LockClient client = db.closing(db.builder(db.server.url())
                .executor(task -> {
                    throw new RejectedExecutionException();
                })
                .build());
        get(get(client.acquireAsync(db.request("sales"))).closeAsync());
        assertThat(client.status("sales").isLocked()).isFalse();
    }
}
