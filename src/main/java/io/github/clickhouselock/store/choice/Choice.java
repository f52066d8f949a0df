package io.github.clickhouselock.store.choice;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Grantor;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * What a cluster has chosen for one lock table, or what a client proposes.
 *
 * @param server under {@code queue}, the UUID of the one that grants; otherwise empty
 * @param address that server's, for people
 * @param isFirm false if it was made for an unused table without seeing every server, one of which may have one in use
 */
public record Choice(boolean isKeeper, String server, String address, boolean isFirm) {
    private static final String HEAD = "clickhouse-lock choice, format ";
    private static final String FORMAT = HEAD + 1;
    /** No character of it is escaped where the server quotes it. */
    private static final String PLAIN = "\\w .,:|-";

    private static final Pattern TEXT = Pattern.compile(HEAD + "[" + PLAIN + "]+");

    static Choice keeper(boolean isFirm) {
        return new Choice(true, "", "", isFirm);
    }

    static Choice queueOn(Candidate server, boolean isFirm) {
        return new Choice(false, server.uuid(), server.address().replaceAll("[^\\w.:-]", "_"), isFirm);
    }

    String text() {
        return String.join("|", FORMAT, isKeeper ? "keeper" : "queue", server, address, isFirm ? "firm" : "blind");
    }

    static List<String> textsIn(String message) {
        return TEXT.matcher(message).results().map(MatchResult::group).toList();
    }

    static Choice parse(String text, TableName choiceTable) {
        String[] fields = text.split("\\|", -1);
        if (fields.length != 5 || !fields[0].equals(FORMAT) || !fields[1].matches("keeper|queue")) {
            throw StoreException.refused(
                    "This release reads '" + FORMAT + "', and table " + choiceTable + " has " + Text.quote(text)
                            + ". If a later release made it, upgrade; otherwise set the table option to a new name");
        }
        return new Choice(fields[1].equals("keeper"), fields[2], fields[3], fields[4].equals("firm"));
    }

    /** Whether the table that this server has, or would get, grants locks. */
    boolean admits(Candidate candidate) {
        return isKeeper
                ? candidate.table() != Candidate.Kind.QUEUE
                : candidate.uuid().equals(server) && candidate.table() != Candidate.Kind.KEEPER;
    }

    /** Under {@code queue}. */
    Grantor grantor(TableName lockTable) {
        return new Grantor(server, elsewhere(lockTable));
    }

    /** What a client of a server that it does not admit is told. */
    String elsewhere(TableName lockTable) {
        String alone = ". If this server is meant to have locks of its own, set protocol=queue";
        return isKeeper
                ? "This cluster keeps the locks of table " + lockTable + " under protocol=keeper, and this server has a"
                        + " queue table of that name. Point this client at another server, or drop that table and the"
                        + " _state and _keys beside it once you have what you need of them" + alone
                : "In this cluster only server " + address + " (UUID " + server + ") grants the locks of table "
                        + lockTable
                        + ", under protocol=queue. Point every client at that server alone. Or, to use any server, add"
                        + " <keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix> to each server's config.xml, and"
                        + " run there: clickhouse-lock migrate --to-table NEW_NAME --to-protocol keeper" + alone;
    }
}
