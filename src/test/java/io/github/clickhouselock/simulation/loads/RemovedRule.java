package io.github.clickhouselock.simulation.loads;

/** A safety rule that the model takes from the loader, by not enforcing it or by hiding what it rests on. */
enum RemovedRule {
    NONE,
    /** A publish runs whoever holds the lock. */
    GUARD,
    /** A statement runs although its head has been renamed. */
    HEAD_IS_NAMED,
    /** Recovery does not wait for a statement that is running. */
    AWAIT_RUNNING,
    /** Nobody sees what others have committed. */
    FINISH_COMMITTED,
    /** A sweep drops an upload's tables although it has just been committed. */
    DROP_OR_COMMIT,
    /** A load that is being committed goes unnoticed. */
    SECOND_LOOK,
    /** Of two committed loads, the earlier holder's is finished first. */
    LATEST_HOLDER_FIRST,
    /** A replacement that has happened looks as if it had not. */
    REPLACE_ONCE,
    /** A replacement does not see the rows that were written after its plan. */
    REPLACE_SPARES_NEWER,
    /** Parts with equal content pass for each other. */
    IDENTITY,
    /** A fresh part of a table that folds rows passes for a merged one. */
    FRESH_IS_NOT_MERGED,
    /** A part that has arrived stays staged with those of its partition that have not. */
    PART_BY_PART,
    /** A restart of the server goes unnoticed. */
    NOTICE_RESTART,
    /** A copy of a publish runs after the crash that cut the first one short. */
    NO_REPEAT_AFTER_RESTART,
    /** The tables seem to show a publish that did nothing. */
    VERIFY,
    /** The ledger is asked about the first member of a shared commit alone. */
    EVERY_MEMBER_COUNTS,
    /** From here on they are the rules of replicas. Keeper does not tell which steps were sent. */
    STEPS_ARE_NOTED,
    /** A publish goes on though its head has been renamed, and can be begun twice. */
    STEPS_ARE_GUARDED,
    /** A step may still be running on another replica. */
    AWAIT_OTHER_REPLICA,
    /** A replica that lags answers from the ledger that it has. */
    LEDGER_IS_WHOLE,
    /** A load is dropped although only one replica has its ledger rows. */
    LEDGER_IS_REPEATED,
    /** A replica that lags judges by the parts that it has. */
    CATCH_UP,
    /** A lost part goes unnoticed. */
    NOTICE_LOST_PART,
    /** A lost part is attached again under its old identity. */
    NEW_IDENTITY,
    /** A step is repeated whatever the table's window of deduplication is. */
    WINDOW_IS_CHECKED;

    boolean isOfReplicas() {
        return compareTo(STEPS_ARE_NOTED) >= 0;
    }
}
