package io.github.clickhouselock.camel;

import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockListener;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.spi.Registry;

/** A route test that can take a lock from its holder without waiting for the lease to run out. */
abstract class ForcedLossTest extends RouteTest {
    private final Set<String> lost = ConcurrentHashMap.newKeySet();

    @Override
    protected void bindToRegistry(Registry registry) {
        registry.bind("losses", new LockListener() {
            @Override
            public void lost(String name) {
                lost.add(name);
            }
        });
    }

    /** Returns once the holder knows. */
    void lose(String name) {
        context.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                .client()
                .forceRelease(name);
        await().pollInterval(Duration.ofMillis(2)).until(() -> lost.remove(name));
    }

    Processor loseLock() {
        return exchange -> lose("sales");
    }

    /** Records that a step ran, and what its header claimed. */
    Processor claim(String name) {
        return exchange -> steps.add(name + " " + acquired(exchange));
    }

    static Boolean acquired(Exchange exchange) {
        return exchange.getMessage().getHeader(ClickHouseLockHeaders.ACQUIRED, Boolean.class);
    }
}
