package io.github.clickhouselock.support;

import java.util.function.Predicate;

/** Recognises the protocols' statements, for the proxy's rules. */
public final class Statements {
    public static final Predicate<String> INSERT = sql -> sql.startsWith("INSERT");
    public static final Predicate<String> READ = sql -> sql.startsWith("SELECT") && sql.contains(" IN (");
    /** Not the start-up check's, which deletes nothing. */
    public static final Predicate<String> DELETE = sql -> sql.contains(" DELETE WHERE (");

    public static final Predicate<String> WRITE = sql -> !sql.startsWith("SELECT");

    /** A {@code keeper} write that expects no revision, and checks the row's format itself. */
    public static final Predicate<String> PATCH = sql -> sql.contains("NOT match(locks, ");

    /** The exact look of a release, which comes once in each round, and not the rough one before the first. */
    public static final Predicate<String> LISTS_MUTATIONS =
            sql -> sql.contains("latest_fail_reason") && sql.contains(" AS own ");

    public static final Predicate<String> WRITES_STATE = sql -> sql.matches("(?s)(INSERT|ALTER) .*_state`.*");

    private Statements() {}

    /** An insert of a {@code queue} row in this state. */
    public static Predicate<String> writes(String state) {
        return INSERT.and(sql -> sql.contains("'" + state + "'"));
    }
}
