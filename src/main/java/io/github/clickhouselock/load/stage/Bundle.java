package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.read.Dialect;
import io.github.clickhouselock.load.read.Places;
import io.github.clickhouselock.store.sql.Sql;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.NavigableMap;
import java.util.stream.Collectors;

/**
 * The rows of several bodies, which are sent as one upload.
 *
 * @param idFromRow each body's id, by the number of its first row
 * @param places what the table of rejects has as each row's line
 * @param isOfRecords whether its bounds are a matter of chance, so that no row may settle the form of another
 */
record Bundle(
        Dialect dialect,
        List<ByteArrayOutputStream> texts,
        long rows,
        NavigableMap<Long, String> idFromRow,
        Places places,
        boolean isOfRecords) {
    /** SQL for the id of the row with this number. */
    String idOf(String row) {
        return "transform(roundDown(" + row + ", " + idFromRow.keySet() + "), " + idFromRow.keySet() + ", "
                + idFromRow.values().stream().map(Sql::literal).collect(Collectors.joining(", ", "[", "]")) + ", '')";
    }
}
