package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Protocol.class)
class LeaseCloseTest {
    @RegisterExtension
    final Fixture db;

    LeaseCloseTest(Protocol protocol) {
        db = new Fixture(protocol);
    }

    @Test
    void closingALeaseThatWasToOutliveItsHolderReportsAForceRelease() throws Exception {
        Lease lease = db.client("holder").acquire(db.request("sales").withReleaseOnClose(false));
        db.client("operator").forceRelease("sales");
        assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
        assertThat(lease.loss()).isPresent();
    }

    @Test
    void aSecondCloseWaitsForTheFirstOnesRelease() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient observer = db.client("observer");
        Lease lease = db.client("holder", proxy).acquire(db.request("sales"));
        Gate release = proxy.holdRequest(WRITE);
        CompletableFuture<Void> first = closeOnAThread(lease);
        release.awaitArrival();
        CompletableFuture<Void> second = closeOnAThread(lease);
        CompletableFuture<Void> third = lease.closeAsync();
        assertThat(observer.status("sales").isLocked()).isTrue();
        assertThat(List.of(first, second, third)).noneMatch(Future::isDone);
        release.open();
        get(second);
        assertThat(observer.status("sales").isLocked()).isFalse();
        get(CompletableFuture.allOf(first, third));
    }

    private static CompletableFuture<Void> closeOnAThread(Lease lease) {
        return CompletableFuture.runAsync(lease::close, task -> new Thread(task).start());
    }
}
