package io.github.clickhouselock.faults;

import io.github.clickhouselock.Protocol;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What a run does to the system. */
enum Fault {
    DROP_REQUEST(Target.WORKER),
    DROP_REPLY(Target.WORKER),
    DELAY_REQUEST(Target.WORKER),
    DELAY_REPLY(Target.WORKER),
    DUPLICATE(Target.WORKER),
    /** A copy of a write of the counter arrives after later holders have written. */
    LATE_STATE_WRITE(Target.WORKER),
    /** A proxy acknowledges writes that it never passes on. */
    SWALLOW(Target.WORKER),
    LATENCY(Target.WORKER),
    CUT_LINK(Target.WORKER),
    SILENT_LINK(Target.WORKER),
    KILL_HOLDER(Target.WORKER),
    KILL_WAITER(Target.WORKER),
    FREEZE_HOLDER(Target.WORKER),
    FREEZE_WAITER(Target.WORKER),
    SATURATED_POOL(Target.WORKER),
    RESTART_CLICKHOUSE(Target.SERVER),
    STOP_ZOOKEEPER(Target.SERVER),
    KILL_ZOOKEEPER_LEADER(Target.SERVER),
    OVERLOADED_SERVER(Target.SERVER),
    TOO_MANY_PARTS(Target.SERVER),
    FORCED_MERGE(Target.SERVER),
    HOSTILE_PROFILE(Target.STANDING),
    OTHER_TIME_ZONE(Target.STANDING);

    enum Target {
        WORKER,
        SERVER,
        /** Lasts for a worker process's life. Counted once per process that got a lock, and not towards the target. */
        STANDING
    }

    final Target target;

    Fault(Target target) {
        this.target = target;
    }

    static List<Fault> of(Protocol protocol) {
        Set<Fault> impossible = protocol == Protocol.KEEPER
                ? EnumSet.of(TOO_MANY_PARTS, FORCED_MERGE)
                : EnumSet.of(STOP_ZOOKEEPER, KILL_ZOOKEEPER_LEADER, OVERLOADED_SERVER, SWALLOW, LATENCY);
        if (protocol == Protocol.CLASSIC) {
            impossible.add(LATE_STATE_WRITE);
        }
        return Stream.of(values()).filter(fault -> !impossible.contains(fault)).toList();
    }
}
