package io.github.clickhouselock.camel.waiting;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** One thread's MDC, to be carried to the thread on which its exchange goes on. */
public final class LoggingContext {
    private final @Nullable Map<String, String> entries = MDC.getCopyOfContextMap();

    private LoggingContext() {}

    public static LoggingContext capture() {
        return new LoggingContext();
    }

    /** Runs the task in this context, and then gives the thread its own back. */
    public void run(Runnable task) {
        LoggingContext before = capture();
        install();
        try {
            task.run();
        } finally {
            before.install();
        }
    }

    private void install() {
        if (entries == null) {
            MDC.clear();
        } else {
            MDC.setContextMap(entries);
        }
    }
}
