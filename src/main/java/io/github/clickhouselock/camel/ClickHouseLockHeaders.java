package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.camel.hold.HoldHeaders;
import org.apache.camel.Message;
import org.apache.camel.spi.Metadata;

/** The headers that the component sets. They are output only: it never reads them to decide who holds what. */
public final class ClickHouseLockHeaders {
    @Metadata(label = "producer", javaType = "Boolean", description = "Whether the lock was acquired.")
    public static final String ACQUIRED = HoldHeaders.ACQUIRED;

    @Metadata(javaType = "String", description = "The lock's full name, with its key.")
    public static final String NAME = HoldHeaders.NAME;

    @Metadata(javaType = "String", description = "Names this hold in the lockId option.")
    public static final String ID = HoldHeaders.ID;

    @Metadata(javaType = "Long", description = "The fencing token. Absent under the classic protocol.")
    public static final String TOKEN = HoldHeaders.TOKEN;

    @Metadata(javaType = "Boolean", description = "Whether the previous holder's work may be half done.")
    public static final String ABANDONED = HoldHeaders.ABANDONED;

    @Metadata(
            label = "producer",
            javaType = "CharSequence",
            description =
                    "An SQL condition that fails a statement once the lease is gone. Absent under the classic protocol.")
    public static final String GUARD = HoldHeaders.GUARD;

    @Metadata(
            label = "producer",
            javaType = "java.util.Map",
            description = "With keys, each lock's token by its full name.")
    public static final String TOKENS = HoldHeaders.TOKENS;

    @Metadata(
            label = "producer",
            javaType = "java.util.Map",
            description = "With keys, each lock's guard by its full name.")
    public static final String GUARDS = HoldHeaders.GUARDS;

    @Metadata(
            label = "producer",
            javaType = "String",
            description = "After a load: loaded, or skipped if it was in already.")
    public static final String LOAD_OUTCOME = "CamelClickHouseLockLoadOutcome";

    @Metadata(label = "producer", javaType = "Long", description = "After a load: how many good rows it read.")
    public static final String LOAD_ROWS = "CamelClickHouseLockLoadRows";

    @Metadata(
            label = "producer",
            javaType = "Long",
            description = "After a load: how many bad rows it left out and kept.")
    public static final String LOAD_BAD_ROWS = "CamelClickHouseLockLoadBadRows";

    @Metadata(label = "consumer", javaType = "String", description = "The client that held the stale lock.")
    public static final String OWNER = "CamelClickHouseLockOwner";

    @Metadata(label = "consumer", javaType = "java.time.Instant", description = "When it took the lock.")
    public static final String SINCE = "CamelClickHouseLockSince";

    private ClickHouseLockHeaders() {}

    static void reaped(Message message, LockInfo stale) {
        message.setHeader(NAME, stale.name());
        message.setHeader(ID, stale.id());
        message.setHeader(OWNER, stale.owner());
        message.setHeader(SINCE, stale.since());
        message.setHeader(ABANDONED, true);
        if (stale.token() != null) {
            message.setHeader(TOKEN, stale.token());
        }
    }
}
