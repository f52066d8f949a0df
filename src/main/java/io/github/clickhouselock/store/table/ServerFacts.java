package io.github.clickhouselock.store.table;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.session.Session;
import java.sql.SQLException;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a server shows of the installation around it. */
public final class ServerFacts {
    private static final Logger LOG = LoggerFactory.getLogger(ServerFacts.class);

    private ServerFacts() {}

    public static boolean isCloud(Session session) throws SQLException {
        return !session.query(
                        "SELECT 1 FROM system.settings WHERE name = 'cloud_mode' AND value IN ('1', 'true')",
                        row -> true)
                .isEmpty();
    }

    /** For advice, which must not need a grant of its own. */
    public static Optional<String> firstIfAllowed(Session session, String query) {
        try {
            return session.query(query + " LIMIT 1", row -> Text.oneLine(row.getString(1))).stream()
                    .findFirst();
        } catch (SQLException e) {
            LOG.debug("Could not look for what to warn of", e);
            return Optional.empty();
        }
    }
}
