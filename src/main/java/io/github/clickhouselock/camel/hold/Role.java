package io.github.clickhouselock.camel.hold;

/** What an exchange is to a hold. */
enum Role {
    /** It took the lock. */
    OWNER,
    /** A copy that its parent waits for, as in a split. It is part of the locked work. */
    AWAITED_COPY,
    /** A copy that nobody waits for, as in a wire tap. It may outlast the locked work. */
    DETACHED_COPY
}
