package io.github.clickhouselock.faults;

/** A broken promise and its evidence. */
record Violation(Kind kind, String evidence) {
    enum Kind {
        OVERLAP,
        TOKEN_ORDER,
        UNREPORTED_LOSS,
        LEFT_HELD,
        NO_PROGRESS,
        MUTATION_LEFT,
        MUTATION_DROPPED,
        INCREMENT_LOST,
        INCREMENT_INVENTED,
        KEY_REPEATED,
        KEY_UNFINISHED,
        KEY_ACCEPTED_UNRUN,
        LOAD_DOUBLED,
        LOAD_LOST,
        LOAD_PARTIAL,
        LOAD_UNFINISHED,
        LOAD_TABLE_LEFT,
        LOAD_DOUBTED_WITHOUT_CRASH,
        UNEXPECTED_ERROR
    }
}
