package io.github.clickhouselock.store.session;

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
            case 81 -> "has no such database: run CREATE DATABASE, or correct the database option";
            case 60 ->
                "no longer has " + table + ": if it was dropped on purpose, restart every client;"
                        + " if several servers answer at this address, use protocol=keeper";
            case 16, 47 -> "has other columns in " + table + " than expected: restore them, or use a new table";
            case 115 -> "lacks a setting that the lock pins: upgrade ClickHouse";
            case 452 -> "forbids a setting that the lock pins: remove that constraint from the user's profile";
            case StoreException.VIOLATED_CONSTRAINT ->
                "has a constraint on " + table + " that rejects this row: drop it";
            default -> null;
        };
    }
}
