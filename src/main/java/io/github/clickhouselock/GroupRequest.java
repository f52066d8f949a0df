package io.github.clickhouselock;

import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The requests of one {@link LockClient#acquireAll}, checked and in the order in which they are taken. */
record GroupRequest(List<LockRequest> requests, Duration timeout) {
    static GroupRequest of(Collection<LockRequest> asked, Protocol protocol) {
        Map<String, LockRequest> byName = new TreeMap<>();
        for (LockRequest request : asked) {
            request.validate(protocol);
            LockRequest earlier = byName.putIfAbsent(request.name(), request);
            if (earlier != null && !terms(earlier, protocol).equals(terms(request, protocol))) {
                throw new IllegalArgumentException("Lock " + Text.quote(request.name())
                        + " is asked for twice, on different terms; ask for it once");
            }
        }
        if (byName.isEmpty() || byName.size() > Limits.MOST_IN_GROUP) {
            throw new IllegalArgumentException(
                    byName.size() + " locks were asked for together; ask for 1 to " + Limits.MOST_IN_GROUP);
        }
        return new GroupRequest(
                List.copyOf(byName.values()),
                Collections.min(asked.stream().map(LockRequest::timeout).toList()));
    }

    private static AcquireRequest terms(LockRequest request, Protocol protocol) {
        return request.toAcquireRequest("", protocol, Duration.ZERO);
    }
}
