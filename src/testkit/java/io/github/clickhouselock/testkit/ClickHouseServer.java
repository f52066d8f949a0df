package io.github.clickhouselock.testkit;

/** A running ClickHouse that a test may create databases in. */
public interface ClickHouseServer extends AutoCloseable {

    /**
     * Uses the server at {@code CLICKHOUSE_URL} ({@code http(s)://[user:pass@]host:port[/db]}) if that is set. Otherwise
     * starts a container if Testcontainers is on the classpath and Docker answers, or else a {@link LocalClickHouse}.
     */
    static ClickHouseServer start() {
        String url = System.getenv("CLICKHOUSE_URL");
        if (url != null && !url.isBlank()) {
            return RemoteClickHouse.at(url.strip());
        }
        return Docker.isUsable() ? Containers.start() : LocalClickHouse.start();
    }

    /** One server for the whole JVM, started on first use and closed at exit. Callers do not close it. */
    static ClickHouseServer shared() {
        return SharedServer.get();
    }

    /** {@code http://host:port}, without credentials or a database. */
    String url();

    String username();

    String password();

    /** Creates a database with a unique name, which lasts until {@link #close()}, and returns that name. */
    String createDatabase();

    /** {@code http://user:pass@host:port/database}, percent-encoded, as the component's {@code serverUrl} takes it. */
    String serverUrl(String database);

    /**
     * Runs one statement and returns its result as TabSeparated text, stripped of outer white space.
     *
     * @throws IllegalStateException with the server's message if the statement fails
     */
    String query(String sql);

    @Override
    void close();
}
