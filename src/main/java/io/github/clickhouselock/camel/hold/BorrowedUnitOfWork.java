package io.github.clickhouselock.camel.hold;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.Exchange;
import org.apache.camel.spi.UnitOfWork;
import org.jspecify.annotations.Nullable;

/**
 * Ends a child's locks with the child under {@code shareUnitOfWork}, where its on-completions would wait for the parent.
 * Camel's only sign of the child's end is that it leaves the route that it began in, so the child gets a view of the
 * shared unit of work that watches for that.
 */
final class BorrowedUnitOfWork implements InvocationHandler {
    private final UnitOfWork shared;
    private final Runnable atEnd;
    private final AtomicInteger routesEntered = new AtomicInteger();

    private BorrowedUnitOfWork(UnitOfWork shared, Runnable atEnd) {
        this.shared = shared;
        this.atEnd = atEnd;
    }

    /** Called when the child is in none of its steps. */
    static void endHoldsWith(Exchange child, HoldRegistry holds) {
        UnitOfWork shared = child.getUnitOfWork();
        if (shared == null || holds.ownedBy(child).isEmpty() || isWatched(child, shared)) {
            return;
        }
        BorrowedUnitOfWork watcher = new BorrowedUnitOfWork(shared, new EndOf(child, holds));
        child.getExchangeExtension().setUnitOfWork((UnitOfWork)
                Proxy.newProxyInstance(UnitOfWork.class.getClassLoader(), new Class<?>[] {UnitOfWork.class}, watcher));
    }

    private static boolean isWatched(Exchange child, UnitOfWork unit) {
        return Proxy.isProxyClass(unit.getClass())
                && Proxy.getInvocationHandler(unit) instanceof BorrowedUnitOfWork watcher
                && watcher.atEnd instanceof EndOf end
                && end.child().getExchangeId().equals(child.getExchangeId());
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments) throws Throwable {
        if (method.getName().equals("pushRoute")) {
            routesEntered.incrementAndGet();
        } else if (method.getName().equals("popRoute") && routesEntered.decrementAndGet() < 0) {
            atEnd.run();
        }
        try {
            return method.invoke(shared, arguments);
        } catch (InvocationTargetException e) {
            throw requireNonNull(e.getCause());
        }
    }

    private record EndOf(Exchange child, HoldRegistry holds) implements Runnable {
        @Override
        public void run() {
            holds.ownedBy(child).forEach(holds::end);
        }
    }
}
