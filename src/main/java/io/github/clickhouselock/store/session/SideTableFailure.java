package io.github.clickhouselock.store.session;

import java.sql.SQLException;

/** A statement failed on a table beside the lock table. The message says which, so that the advice can name it. */
public final class SideTableFailure extends SQLException {
    private static final long serialVersionUID = 1L;

    public SideTableFailure(String user, String table, SQLException cause) {
        super(user + " (" + table + ")", cause);
    }
}
