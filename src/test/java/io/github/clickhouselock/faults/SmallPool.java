package io.github.clickhouselock.faults;

import com.clickhouse.jdbc.DataSourceImpl;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

/** A user's connection pool, which the application can use up. Its connections alternate between the servers. */
final class SmallPool {
    private static final int SIZE = 4;

    private final BlockingQueue<Pooled> idle = new ArrayBlockingQueue<>(SIZE, true);
    private final AtomicInteger borrowers = new AtomicInteger();

    SmallPool(List<String> urls, String database) {
        Properties properties = new Properties();
        properties.putAll(Map.of("user", "app", "password", "s3cret", "compress", "false"));
        for (int i = 0; i < SIZE; i++) {
            String url = "jdbc:clickhouse:" + urls.get(i % urls.size()) + "/" + database;
            idle.add(new Pooled(new DataSourceImpl(url, properties)));
        }
    }

    DataSource dataSource() {
        return proxy(
                DataSource.class,
                (self, method, args) -> method.getName().equals("getConnection") ? lend() : call(this, method, args));
    }

    /** Keeps every connection for this long, and says whether the lock was kept waiting for one. */
    boolean saturate(long millis) throws InterruptedException {
        List<Pooled> taken = new ArrayList<>();
        while (taken.size() < SIZE) {
            taken.add(idle.take());
        }
        Thread.sleep(millis);
        boolean starved = borrowers.get() > 0;
        idle.addAll(taken);
        return starved;
    }

    private Connection lend() throws SQLException {
        borrowers.incrementAndGet();
        try {
            Pooled pooled = idle.take();
            Connection connection = pooled.open();
            return proxy(
                    Connection.class,
                    (self, method, args) ->
                            method.getName().equals("close") ? idle.add(pooled) : call(connection, method, args));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLException("Interrupted while waiting for a connection", e);
        } finally {
            borrowers.decrementAndGet();
        }
    }

    private static Object call(Object target, Method method, Object[] args) throws Throwable {
        try {
            return method.invoke(target, args);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(SmallPool.class.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private static final class Pooled {
        private final DataSource source;
        private Connection connection;

        Pooled(DataSource source) {
            this.source = source;
        }

        // The driver closes a connection that timed out, and a real pool would replace it.
        Connection open() throws SQLException {
            if (connection == null || connection.isClosed()) {
                connection = source.getConnection();
            }
            return connection;
        }
    }
}
