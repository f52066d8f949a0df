package io.github.clickhouselock.store.connect;

import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Borrows a connection from the user's {@code DataSource} for each piece of work. */
public final class DataSourceConnections implements Connections {
    private static final Logger LOG = LoggerFactory.getLogger(DataSourceConnections.class);

    private final DataSource dataSource;

    public DataSourceConnections(DataSource dataSource) {
        this.dataSource = dataSource;
    }

    @Override
    public Connection take() throws SQLException {
        return dataSource.getConnection();
    }

    @Override
    public void giveBack(Connection connection) {
        try {
            connection.close();
        } catch (SQLException e) {
            LOG.debug("Could not return a connection", e);
        }
    }

    @Override
    public String describe() {
        return "ClickHouse (through the dataSource)";
    }
}
