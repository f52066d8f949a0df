package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import java.util.List;

/**
 * The statements that close a table which has lost its cluster's choice, and that open it for a server that stands
 * alone. None can close the winner, which a balancer or a replicated database may hand them to.
 */
public final class QueueClosing {
    private static final String LOST = "It has lost to another table. ";
    private static final String ONLY_ON = "; open only on ";
    private static final String ALONE = "; stands alone";
    private static final String CONSTRAINT = "another_server_grants_these_locks";

    private QueueClosing() {}

    /** Not if it is closed, nor if a client with {@code protocol=queue} has opened it again. */
    public static boolean isDue(String comment) {
        return !comment.contains(TableShape.CLOSED) && !comment.contains(ONLY_ON) && !comment.contains(ALONE);
    }

    /** As {@link QueueMove} closes one. On any other server, the column that comes and goes has no valid type. */
    public static String onlyOn(String server, TableName table, String comment, String note) {
        return "ALTER TABLE " + table.sql() + " RENAME COLUMN behind TO closed, MODIFY COMMENT "
                + Sql.literal(comment + TableShape.CLOSED + LOST + note)
                + ", ADD COLUMN here String DEFAULT toFixedString('', toUInt8(toString(serverUUID()) = "
                + Sql.literal(server) + ")), DROP COLUMN here";
    }

    /**
     * For a replicated database, whose servers all have one definition. The note shows in the error of an insert. There
     * a comment takes a statement of its own, which comes last so that a crash leaves the work due.
     */
    public static List<String> onAllBut(String server, TableName table, String comment, String note) {
        String alter = "ALTER TABLE " + table.sql();
        return List.of(
                alter + " ADD CONSTRAINT IF NOT EXISTS " + CONSTRAINT + " CHECK toString(serverUUID()) IN ("
                        + Sql.literal(note) + ", " + Sql.literal(server) + ")",
                alter + " MODIFY COMMENT " + Sql.literal(comment + ONLY_ON + server + "."));
    }

    /** Empty unless a lost choice keeps this server's table from granting. */
    static List<String> reopening(TableShape shape) {
        String comment = shape.comment();
        String alter = "ALTER TABLE " + shape.name().sql();
        if (comment.contains(TableShape.CLOSED + LOST)) {
            return List.of(alter + " RENAME COLUMN closed TO behind, MODIFY COMMENT "
                    + Sql.literal(TableShape.withoutClosedNote(comment) + ALONE));
        }
        if (comment.contains(ONLY_ON) && !comment.contains(ONLY_ON + shape.server() + ".")) {
            return List.of(
                    alter + " DROP CONSTRAINT IF EXISTS " + CONSTRAINT,
                    alter + " MODIFY COMMENT " + Sql.literal(comment.replaceFirst(ONLY_ON + "[-0-9a-f]*\\.", ALONE)));
        }
        return List.of();
    }
}
