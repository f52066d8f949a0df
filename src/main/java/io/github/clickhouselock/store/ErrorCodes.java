package io.github.clickhouselock.store;

import java.util.Set;

/** The ClickHouse error codes that mean something to us. */
public final class ErrorCodes {
    /** The server sent no error: the link failed, or the client gave up. */
    public static final int NONE = 0;

    public static final int NO_SUCH_COLUMN_IN_TABLE = 16;
    public static final int BAD_ARGUMENTS = 36;
    public static final int UNKNOWN_FUNCTION = 46;
    public static final int UNKNOWN_IDENTIFIER = 47;
    public static final int TABLE_EXISTS = 57;
    public static final int NO_SUCH_TABLE = 60;
    public static final int UNKNOWN_FORMAT = 73;
    public static final int NO_SUCH_DATABASE = 81;
    public static final int UNKNOWN_SETTING = 115;
    public static final int NOT_CONFIGURED = 139;
    public static final int READ_ONLY_USER = 164;
    public static final int OUT_OF_MEMORY = 241;
    public static final int TOO_MANY_SERIES = 290;
    /** The statement has run here, and some replica has not followed. */
    public static final int UNFINISHED = 341;

    public static final int DDL_FORBIDDEN = 392;
    /** The statement's own {@code throwIf} failed it. */
    public static final int THROWN_ON_PURPOSE = 395;

    public static final int SETTING_FORBIDDEN = 452;
    /** The server refused a row before it wrote anything of its statement. */
    public static final int VIOLATED_CONSTRAINT = 469;

    public static final int ACCESS_DENIED = 497;
    /** Whatever its text says, a write may have been applied: the server retries, and can collide with itself. */
    public static final int KEEPER_FAILED = 999;

    public static final int FROM_A_LIBRARY = 1001;

    public static final Set<Integer> BAD_CREDENTIALS = Set.of(192, 193, 194, 516);
    public static final Set<Integer> NO_SUCH_COLUMN = Set.of(NO_SUCH_COLUMN_IN_TABLE, UNKNOWN_IDENTIFIER);
    /** No such table, no such database, and no definition on the disk. */
    public static final Set<Integer> NOT_THERE = Set.of(NO_SUCH_TABLE, NO_SUCH_DATABASE, 390);
    /** The table, or its replica in Keeper. */
    public static final Set<Integer> CREATED_BY_ANOTHER = Set.of(TABLE_EXISTS, 253);
    /** A new replica has other columns or keys than Keeper has for its path. */
    public static final Set<Integer> DIFFERS_FROM_KEEPERS = Set.of(122, 342);

    public static final Set<Integer> MAY_NOT_ALTER = Set.of(ACCESS_DENIED, DDL_FORBIDDEN);
    /** Too many queries, and too many parts: the server refused before it changed anything. */
    public static final Set<Integer> TURNED_AWAY = Set.of(202, 252);
    /** Also an index or a kind of update that a profile insists on. */
    public static final Set<Integer> CAUSED_BY_PROFILE = Set.of(SETTING_FORBIDDEN, UNKNOWN_SETTING, 277, 344);
    /** A failure of the link, the lease, the user's access or the server's health, which says nothing of a load. */
    public static final Set<Integer> TRANSIENT = Set.of(
            0, 159, 164, 192, 193, 194, 201, 202, 209, 210, 216, 225, 236, 241, 242, 243, 244, 252, 285, 286, 319, 341,
            372, 373, 392, 394, 395, 439, 452, 473, 497, 516, 999);
    /** Text that cannot be parsed or converted, a broken constraint, a view that throws, and a query that is wrong. */
    public static final Set<Integer> OF_DATA = Set.of(
            6, 8, 20, 25, 26, 27, 32, 33, 36, 38, 41, 42, 43, 46, 47, 53, 62, 69, 70, 72, 117, 128, 130, 131, 153, 190,
            215, 321, 349, 376, 395, 407, 467, 469, 632, 636, 675, 676, 691);

    private ErrorCodes() {}
}
