package io.github.clickhouselock;

import static io.github.clickhouselock.support.Statements.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A {@code queue} client that another table has answered once cannot know which of the two its rivals use. */
class SecondTableTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final FaultProxy proxy = db.proxy();
    private final String second = db.table + "_second";
    private final LockClient client = db.client("client", proxy);

    @BeforeEach
    void createTheSecondTable() {
        db.closing(db.builder(db.server.url()).table(second).build()).check();
    }

    @Test
    void nothingIsGrantedAfterItAnsweredAnAcquire() throws Exception {
        proxy.rewrite(this::toSecondTable);
        assertRefused(() -> client.acquire(db.request("sales")));
        assertNothingIsGrantedByTheFirstTable();
    }

    @Test
    void nothingIsGrantedAfterItAnsweredOneReadWithNoRows() throws Exception {
        AtomicBoolean answered = new AtomicBoolean();
        proxy.rewrite(sql -> READ.test(sql) && answered.compareAndSet(false, true) ? toSecondTable(sql) : sql);
        assertRefused(() -> client.acquire(db.request("sales")));
        assertNothingIsGrantedByTheFirstTable();
    }

    @Test
    void nothingIsGrantedAfterItAnsweredAStatusWithNoRows() throws Exception {
        proxy.rewrite(this::toSecondTable);
        assertRefused(() -> client.status("sales"));
        assertNothingIsGrantedByTheFirstTable();
    }

    @Test
    void nothingIsGrantedAfterItAnsweredACheck() throws Exception {
        proxy.rewrite(this::toSecondTable);
        assertRefused(client::check);
        assertNothingIsGrantedByTheFirstTable();
    }

    private String toSecondTable(String sql) {
        return sql.replace(db.table, second);
    }

    private void assertNothingIsGrantedByTheFirstTable() throws InterruptedException {
        proxy.rewrite(sql -> sql);
        assertRefused(() -> client.acquire(db.request("sales")));
        assertRefused(() -> client.acquire(db.request("stock")));
        assertRefused(client::check);
        assertThat(db.client("restarted", proxy).acquire(db.request("returns")).isValid())
                .isTrue();
    }

    private static void assertRefused(ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOf(LockStoreException.class).hasMessageContaining("UUID changed");
    }
}
