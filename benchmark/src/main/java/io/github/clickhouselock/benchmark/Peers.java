package io.github.clickhouselock.benchmark;

import com.zaxxer.hikari.HikariDataSource;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.Lock;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.provider.jdbc.JdbcLockProvider;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryNTimes;
import org.springframework.integration.jdbc.lock.DefaultLockRepository;
import org.springframework.integration.jdbc.lock.JdbcLockRegistry;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;

/** The locks that teams run today, each through its own API and with its defaults. */
final class Peers {
    private Peers() {}

    private interface Cycle {
        void run(String name, Runnable segment) throws Exception;
    }

    private record Connected(Cycle cycle, Runnable closer) implements Contender.BlockingClient {
        @Override
        public void cycle(String name, Runnable segment) throws Exception {
            cycle.run(name, segment);
        }

        @Override
        public void close() {
            closer.run();
        }
    }

    record Peer(String name, Callable<Client> connector) implements Contender {
        // That work compares us with ourselves, and would cost a peer a thousand threads.
        @Override
        public boolean runs(Work work) {
            return !work.id().equals("four256");
        }

        @Override
        public Client connect(Work work) throws Exception {
            return connector.call();
        }
    }

    static Contender curator(String address) {
        return new Peer("Curator", () -> {
            CuratorFramework curator = CuratorFrameworkFactory.newClient(address, new RetryNTimes(3, 100));
            curator.start();
            curator.blockUntilConnected();
            return new Connected(
                    (name, segment) -> {
                        InterProcessMutex mutex = new InterProcessMutex(curator, "/locks/" + name);
                        mutex.acquire();
                        segment.run();
                        mutex.release();
                    },
                    curator::close);
        });
    }

    static Contender jdbcLockRegistry(String url) {
        return new Peer("JdbcLockRegistry", () -> {
            HikariDataSource pool = pool(url);
            DefaultLockRepository repository = new DefaultLockRepository(pool);
            repository.setTransactionManager(new DataSourceTransactionManager(pool));
            repository.afterPropertiesSet();
            repository.afterSingletonsInstantiated();
            JdbcLockRegistry registry = new JdbcLockRegistry(repository);
            return new Connected(
                    (name, segment) -> {
                        Lock lock = registry.obtain(name);
                        lock.lock();
                        try {
                            segment.run();
                        } finally {
                            lock.unlock();
                        }
                    },
                    pool::close);
        });
    }

    static Contender shedLock(String url) {
        return new Peer("ShedLock", () -> {
            HikariDataSource pool = pool(url);
            JdbcLockProvider provider = new JdbcLockProvider(pool);
            return new Connected(
                    (name, segment) -> {
                        SimpleLock lock = await(provider, name);
                        segment.run();
                        lock.unlock();
                    },
                    pool::close);
        });
    }

    // ShedLock never waits, so it is asked again after a pause.
    private static SimpleLock await(JdbcLockProvider provider, String name) throws InterruptedException {
        while (true) {
            Optional<SimpleLock> lock =
                    provider.lock(new LockConfiguration(Instant.now(), name, Duration.ofMinutes(5), Duration.ZERO));
            if (lock.isPresent()) {
                return lock.get();
            }
            Thread.sleep(10);
        }
    }

    static HikariDataSource pool(String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setUsername("bench");
        pool.setMinimumIdle(1);
        return pool;
    }
}
