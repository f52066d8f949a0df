package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks for the staged rows of one partition in its target. Each answer is false if the server cannot tell. */
record RowComparison(Server server, TableName staged, TableName target, String partition) {
    private static final Logger LOG = LoggerFactory.getLogger(Loader.class);

    boolean allAreIn() {
        return holds("uniqExact(__hash) = (SELECT uniqExact(__hash) FROM (" + hashes(staged) + "))", "");
    }

    boolean noneIsIn(List<Part> parts) {
        return parts.isEmpty()
                || holds(
                        "count() = 0",
                        " AND _part IN "
                                + Sql.literals(parts.stream().map(Part::name).toList()));
    }

    private String hashes(TableName table) {
        return "SELECT sipHash128(toString(tuple(*))) AS __hash FROM " + table.sql() + " WHERE _partition_id = "
                + Sql.literal(partition);
    }

    private boolean holds(String ofCommonRows, String where) {
        try {
            return server.query(
                            "SELECT toUInt8(" + ofCommonRows + ") FROM (" + hashes(target) + where
                                    + ") WHERE __hash IN (" + hashes(staged) + ")",
                            row -> row.getInt(1) == 1)
                    .get(0);
        } catch (StoreException e) {
            if (e.code() == 0) {
                throw e;
            }
            // A partition that is too large to compare would be so every time, and jam its table.
            LOG.warn("Could not compare the rows of {} with those of {}: {}", staged, target, e.getMessage());
            return false;
        }
    }
}
