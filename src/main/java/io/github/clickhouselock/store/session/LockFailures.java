package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import org.jspecify.annotations.Nullable;

/** What a failure means for the lock's own tables and settings. */
final class LockFailures {
    private LockFailures() {}

    static StoreException explain(Throwable failure, String server) {
        String table = failure instanceof SideTableFailure ? String.valueOf(failure.getMessage()) : "the lock table";
        return Failures.explain(
                failure,
                server,
                code -> Failures.isKeeperMapOff(failure) ? Failures.ENABLE_KEEPER_MAP : fix(code, table));
    }

    private static @Nullable String fix(int code, String table) {
        return switch (code) {
            case ErrorCodes.NO_SUCH_DATABASE ->
                "has no such database: run CREATE DATABASE, or correct the database option";
            case ErrorCodes.NO_SUCH_TABLE ->
                "no longer has " + table + ": if it was dropped on purpose, restart every client;"
                        + " if several servers answer at this address, use protocol=keeper";
            case ErrorCodes.NO_SUCH_COLUMN_IN_TABLE, ErrorCodes.UNKNOWN_IDENTIFIER ->
                "has other columns in " + table + " than expected: restore them, or use a new table";
            case ErrorCodes.UNKNOWN_SETTING -> "lacks a setting that the lock pins: upgrade ClickHouse";
            case ErrorCodes.SETTING_FORBIDDEN ->
                "forbids a setting that the lock pins: remove that constraint from the user's profile";
            case ErrorCodes.VIOLATED_CONSTRAINT -> "has a constraint on " + table + " that rejects this row: drop it";
            default -> null;
        };
    }
}
