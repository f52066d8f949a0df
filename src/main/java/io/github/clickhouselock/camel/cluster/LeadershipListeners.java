package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.cluster.CamelClusterEventListener;
import org.apache.camel.cluster.CamelClusterEventListener.Leadership;
import org.apache.camel.cluster.CamelClusterMember;
import org.apache.camel.cluster.CamelClusterView;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A view's listeners. Each gets one call at a time, and none waits for another. */
final class LeadershipListeners {
    private static final Logger LOG = LoggerFactory.getLogger(LeadershipListeners.class);
    static final String MASTER_PACKAGE = "org.apache.camel.component.master";
    /** {@code master:} starts its consumer a second after the event, and ignores a loss that comes before that. */
    private static final Duration MASTER_START = Duration.ofSeconds(2);

    private final CamelClusterView view;
    private final PolicyCalls policyCalls;
    private final Map<CamelClusterEventListener, Subscription> subscriptions = new ConcurrentHashMap<>();

    LeadershipListeners(CamelClusterView view, PolicyCalls policyCalls) {
        this.policyCalls = policyCalls;
        this.view = view;
    }

    void add(CamelClusterEventListener listener) {
        if (listener instanceof Leadership leadership) {
            subscriptions.putIfAbsent(listener, new Subscription(leadership));
        }
    }

    void remove(CamelClusterEventListener listener) {
        subscriptions.remove(listener);
    }

    void tellAll(Executor threads) {
        subscriptions.values().forEach(subscription -> subscription.tell(threads));
    }

    void tell(CamelClusterEventListener listener, Executor threads) {
        Subscription subscription = subscriptions.get(listener);
        if (subscription != null) {
            subscription.tell(threads);
        }
    }

    /** Repeats a loss to each {@code master:} consumer that may still be about to start. False if there is none. */
    boolean remindStartingMasters(Executor threads) {
        var starting = subscriptions.values().stream()
                .filter(Subscription::isStartingMaster)
                .toList();
        starting.forEach(subscription -> subscription.tell(threads));
        return !starting.isEmpty();
    }

    /** Whether every listener has returned from the latest news. */
    boolean areIdle() {
        return subscriptions.values().stream().allMatch(subscription -> subscription.unheard.get() == 0);
    }

    private final class Subscription {
        private final Leadership listener;
        private final AtomicInteger unheard = new AtomicInteger();
        private volatile long startingUntil = System.nanoTime();

        Subscription(Leadership listener) {
            this.listener = listener;
        }

        boolean isStartingMaster() {
            return listener.getClass().getPackageName().equals(MASTER_PACKAGE) && startingUntil - System.nanoTime() > 0;
        }

        void tell(Executor threads) {
            if (unheard.getAndIncrement() == 0) {
                threads.execute(this::catchUp);
            }
        }

        // Changes that come during a call are told in one further call, as the state at that time.
        private void catchUp() {
            int changes = unheard.get();
            while (changes > 0) {
                try {
                    policyCalls.run(listener, this::call);
                } catch (InterruptedException e) {
                    // Camel is ending its threads.
                    Thread.currentThread().interrupt();
                }
                changes = unheard.addAndGet(-changes);
            }
        }

        private void call() {
            if (!subscriptions.containsKey(listener)) {
                return;
            }
            try {
                CamelClusterMember local = view.getLocalMember();
                boolean leads = local.isLeader();
                if (leads) {
                    startingUntil = System.nanoTime() + MASTER_START.toNanos();
                }
                listener.leadershipChanged(view, leads ? local : null);
            } catch (Throwable e) {
                LOG.warn("A leadership listener of {} failed", Text.quote(view.getNamespace()), e);
            }
        }
    }
}
