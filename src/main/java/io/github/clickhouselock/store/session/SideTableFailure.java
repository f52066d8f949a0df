package io.github.clickhouselock.store.session;
import io.github.clickhouselock.store.table.Schema;

import java.sql.SQLException;

/** A statement failed on a table beside the lock table. The message says which, so that the advice can name it. */
public final class SideTableFailure extends SQLException {
    private static final long serialVersionUID = 1L;

    public SideTableFailure(Schema schema, String table, SQLException cause) {
        super(schema.user() + " (" + table + ")", cause);
    }
}
