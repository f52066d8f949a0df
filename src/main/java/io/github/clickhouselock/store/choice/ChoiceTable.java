package io.github.clickhouselock.store.choice;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.net.URLEncoder;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Keeps the choice in the definition of a replicated table that has no rows. Keeper lets the first {@code CREATE} fix
 * that definition, and fails any that differs, so no proposal can be half made.
 */
record ChoiceTable(TableName lockTable, boolean inReplicatedDatabase) {
    /** A replicated database would wait minutes for a replica that is down. This server has run it all the same. */
    static final String WITHOUT_WAITING = Session.PINNED + ", distributed_ddl_task_timeout=0";

    static TableName nameFor(TableName lockTable) {
        return lockTable.beside("choice");
    }

    static ChoiceTable of(Session session, TableName lockTable) throws SQLException {
        return new ChoiceTable(
                lockTable,
                !session.query(lockTable.ifInReplicatedDatabase(), row -> true).isEmpty());
    }

    String ddl(Choice choice) {
        String text = Sql.literal(choice.text());
        return "CREATE TABLE " + nameFor(lockTable).sql() + " (choice String DEFAULT " + text + ") ENGINE = " + engine()
                + " ORDER BY tuple() COMMENT " + text;
    }

    // A replicated database takes no path, and needs none: its log lets one CREATE of a name succeed.
    private String engine() {
        if (inReplicatedDatabase) {
            return "ReplicatedMergeTree";
        }
        // A dropped table's replica stays in Keeper for minutes, so no name is used twice.
        String suffix = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
        return "ReplicatedMergeTree('/clickhouse-lock-choice/d-" + escape(lockTable.database()) + "/t-"
                + escape(lockTable.table()) + "', '{server_uuid}_" + suffix + "')";
    }

    private static String escape(String name) {
        return URLEncoder.encode(name, UTF_8);
    }

    /** Returns the choice that was there first. If there is none to return, this server now has the table. */
    Optional<Choice> propose(Session session, Choice choice) throws SQLException {
        try {
            session.executeRepeatable(ddl(choice) + WITHOUT_WAITING);
            return Optional.empty();
        } catch (SQLException e) {
            if (Failures.code(e) == ErrorCodes.TABLE_EXISTS) {
                return Optional.empty();
            }
            if (!ErrorCodes.DIFFERS_FROM_KEEPERS.contains(Failures.code(e))) {
                throw e;
            }
            // The error quotes both definitions. Nothing is granted on its word: this server must still join.
            String first = Choice.textsIn(Failures.serverMessage(e)).stream()
                    .filter(text -> !text.equals(choice.text()))
                    .findFirst()
                    .orElseThrow(() -> StoreException.refused("Another server has a table " + nameFor(lockTable)
                            + " that this release cannot read. Upgrade, or set the table option to a new name. It said: "
                            + Failures.detail(e)));
            return Optional.of(Choice.parse(first, nameFor(lockTable)));
        }
    }
}
