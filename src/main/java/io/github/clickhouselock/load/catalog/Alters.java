package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The text of the statements that pass partitions between tables, and of the conditions under which they run. */
public final class Alters {
    private Alters() {}

    /** With one thread, the server runs joined statements in turn and stops at a failure. */
    public static Map<String, String> settings(Server server) {
        return server.abilities().known(Map.of("max_parts_to_move", "1000000", "max_threads", "1"));
    }

    /** An {@code ALTER} takes no condition. This statement evaluates one, does nothing else, and is joined to the next. */
    public static String onlyIf(String condition) {
        return check(condition) + " PARALLEL WITH ";
    }

    /** It fails if the condition does. */
    public static String check(String condition) {
        return "KILL QUERY WHERE NOT (" + condition + ") TEST";
    }

    /** Sends a statement that runs only while the lock is held and the condition is true. */
    public static void guarded(Server server, TableLock lock, String condition, String statement) {
        lock.guarded(guard -> server.execute(onlyIf(guard + " AND " + condition) + statement, settings(server)));
    }

    /** A condition that fails once one of the tables has been altered, or has gained a view. */
    public static String areUnchanged(List<Definitions> expected) {
        return expected.stream()
                .map(each -> " AND (SELECT throwIf(sum(" + Described.FINGERPRINT + ") != " + each.fingerprint()
                        + ", 'A table of the load was altered') = 0 FROM system.tables WHERE "
                        + LoadCatalog.among("name", each.tables()) + ")")
                .collect(Collectors.joining("", "1", ""));
    }

    /** One command of an {@code ALTER} of the step's table. It leaves the staged parts where they are. */
    public static String copy(TableName from, Plan.Step step) {
        String partition = " PARTITION ID " + Sql.literal(step.partition());
        if (step.mark().stagedRows() == 0) {
            return "DROP" + partition;
        }
        return (step.move().appends() ? "ATTACH" : "REPLACE") + partition + " FROM " + from.sql();
    }
}
