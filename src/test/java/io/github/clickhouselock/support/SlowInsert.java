package io.github.clickhouselock.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** An {@code INSERT … SELECT} by the user {@code app} that has passed its condition, and takes a minute. */
public final class SlowInsert implements AutoCloseable {
    private static final AtomicInteger TABLES = new AtomicInteger();

    private final ClickHouseServer server;
    private final String table;
    private final CompletableFuture<Void> outcome = new CompletableFuture<>();

    private SlowInsert(ClickHouseServer server, String table) {
        this.server = server;
        this.table = table;
    }

    public static SlowInsert start(Fixture db, ClickHouseServer server, String condition) {
        SlowInsert insert = db.closing(new SlowInsert(server, db.database + ".slow_" + TABLES.incrementAndGet()));
        server.query("CREATE TABLE " + insert.table + " (n UInt64) ENGINE = Memory");
        Thread client = new Thread(() -> insert.run(condition));
        client.setDaemon(true);
        client.start();
        await().until(() -> insert.outcome.isDone() || insert.isListed(" AND read_rows > 0 AND elapsed > 0.1"));
        assertThat(insert.outcome).isNotDone();
        return insert;
    }

    private void run(String condition) {
        try (Connection connection = DriverManager.getConnection("jdbc:clickhouse:" + server.url(), "app", "s3cret");
                Statement statement = connection.createStatement()) {
            statement.execute("INSERT INTO " + table + " SELECT number + sleepEachRow(0.05) FROM numbers(1200) WHERE "
                    + condition + " SETTINGS max_block_size = 1");
            outcome.complete(null);
        } catch (SQLException e) {
            outcome.completeExceptionally(e);
        }
    }

    public void assertRunning() {
        assertThat(isListed(" AND NOT is_cancelled")).as("the insert runs").isTrue();
    }

    /** It must be over already: this does not wait for the server. */
    public void assertEnded() {
        assertThat(isListed("")).as("the insert runs").isFalse();
        assertThatThrownBy(() -> Fixture.get(outcome)).hasMessageContaining("Code: 394");
        assertThat(server.query("SELECT count() FROM " + table)).isEqualTo("0");
    }

    private boolean isListed(String also) {
        return server.query("SELECT count() FROM system.processes WHERE " + isThis() + also)
                .equals("1");
    }

    private String isThis() {
        return "startsWith(query, 'INSERT INTO " + table + " ')";
    }

    @Override
    public void close() {
        server.query("KILL QUERY WHERE " + isThis() + " ASYNC");
    }
}
