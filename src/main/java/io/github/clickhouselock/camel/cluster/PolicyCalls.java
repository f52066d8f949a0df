package io.github.clickhouselock.camel.cluster;

import java.util.HashSet;
import java.util.Set;
import org.apache.camel.CamelContext;
import org.apache.camel.cluster.CamelClusterEventListener;
import org.apache.camel.support.LifecycleStrategySupport;

/**
 * Keeps calls to {@code ClusteredRoutePolicy} apart from a context that is stopping its routes. The policy's listener takes
 * the policy's lock and then a route's, and the stop takes them in the other order.
 */
final class PolicyCalls extends LifecycleStrategySupport {
    private static final String POLICY_PACKAGE = "org.apache.camel.impl.cluster";

    private final Set<Thread> callers = new HashSet<>();
    private boolean stopping;

    /** A policy's call waits until the routes have stopped. It is not dropped, because the lock is kept until it returns. */
    void run(CamelClusterEventListener listener, Runnable call) throws InterruptedException {
        if (!listener.getClass().getPackageName().equals(POLICY_PACKAGE)) {
            call.run();
            return;
        }
        enter();
        try {
            call.run();
        } finally {
            leave();
        }
    }

    private synchronized void enter() throws InterruptedException {
        while (stopping) {
            wait();
        }
        callers.add(Thread.currentThread());
    }

    private synchronized void leave() {
        callers.remove(Thread.currentThread());
        notifyAll();
    }

    // Before the context counts as stopping, since from then on whoever stops a route also takes the policy's lock.
    @Override
    public synchronized void onContextStopping(CamelContext context) {
        stopping = true;
        boolean interrupted = false;
        while (!callers.isEmpty() && !callers.contains(Thread.currentThread())) {
            try {
                wait();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void onContextStarting(CamelContext context) {
        resume();
    }

    synchronized void resume() {
        stopping = false;
        notifyAll();
    }
}
