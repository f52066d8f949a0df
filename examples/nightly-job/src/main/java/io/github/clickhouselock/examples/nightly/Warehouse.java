package io.github.clickhouselock.examples.nightly;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;

/** The job itself. It appends, so a second run in one night would count the revenue twice. */
@Component
class Warehouse {
    private final Environment settings;

    Warehouse(Environment settings) {
        this.settings = settings;
    }

    /** With the guard, ClickHouse refuses the insert of a node that was paused past its lease. */
    void snapshotRevenue(String node, String guard) throws SQLException {
        try (Connection connection = DriverManager.getConnection(
                        settings.getRequiredProperty("warehouse.url"),
                        settings.getRequiredProperty("warehouse.username"),
                        settings.getRequiredProperty("warehouse.password"));
                PreparedStatement insert = connection.prepareStatement(
                        "INSERT INTO revenue SELECT now(), ?, sum(amount) FROM orders WHERE " + guard)) {
            insert.setString(1, node);
            insert.executeUpdate();
        }
    }
}
