package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.support.Fixture;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BorrowedConnectionTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    @ParameterizedTest
    @ValueSource(ints = {0, 600_000})
    void itGoesBackWithItsOwnNetworkTimeout(int own) throws Exception {
        Queue<Integer> returnedWith = new ConcurrentLinkedQueue<>();
        Properties login = new Properties();
        login.setProperty("user", "default");
        login.setProperty("password", "");
        DataSourceImpl pool = new DataSourceImpl("jdbc:clickhouse:" + db.server.url(), login) {
            @Override
            public Connection getConnection() throws SQLException {
                Connection real = super.getConnection();
                if (own > 0) {
                    real.setNetworkTimeout(Runnable::run, own);
                }
                return (Connection) Proxy.newProxyInstance(
                        getClass().getClassLoader(), new Class<?>[] {Connection.class}, (proxy, method, arguments) -> {
                            if (method.getName().equals("close")) {
                                returnedWith.add(real.getNetworkTimeout());
                            }
                            try {
                                return method.invoke(real, arguments);
                            } catch (InvocationTargetException e) {
                                throw e.getCause();
                            }
                        });
            }
        };

        try (LockClient client = LockClient.builder()
                .dataSource(pool)
                .database(db.database)
                .table(db.table)
                .build()) {
            client.acquire(db.request("sales")).close();
        }

        assertThat(returnedWith).isNotEmpty().containsOnly(own);
    }
}
