package io.github.clickhouselock.camel.idempotent;

import java.lang.StackWalker.Option;
import java.lang.StackWalker.StackFrame;
import java.util.List;
import java.util.Set;
import org.apache.camel.Consumer;
import org.apache.camel.Processor;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.spi.Synchronization;

/**
 * What kind of code has called the repository. Whose key a call is about comes from what was recorded, but its meaning
 * cannot: a poll calls {@code remove(key)} for a key that it never added, with nothing before it, exactly as an
 * application does to forget one.
 */
enum Caller {
    /** The user's own code, for which each method does what its Javadoc says. */
    APPLICATION,
    /** A step of a route. It takes "not new" for "done", and lets its exchange succeed. */
    STEP,
    /** A file consumer. It leaves what is not new for a later poll. */
    FILE_POLL,
    /** Any other consumer, which does the same. */
    POLL,
    /** The end of an exchange. */
    COMPLETION,
    /** Any other part of Camel, such as a read lock. It can never erase a finished key. */
    OTHER_CAMEL;

    // With reflection shown, a call from a route's bean step or from JMX counts as the application's.
    private static final StackWalker STACK =
            StackWalker.getInstance(Set.of(Option.RETAIN_CLASS_REFERENCE, Option.SHOW_REFLECT_FRAMES));

    static Caller find() {
        return of(type());
    }

    /** Whoever called the outermost repository on this thread, so that subclasses, wrappers and proxies do not count. */
    static Class<?> type() {
        List<Class<?>> frames = STACK.walk(
                all -> all.<Class<?>>map(StackFrame::getDeclaringClass).toList());
        for (int i = frames.size() - 2; i >= 0; i--) {
            if (IdempotentRepository.class.isAssignableFrom(frames.get(i))) {
                return frames.get(i + 1);
            }
        }
        return IdempotentRepository.class;
    }

    private static Caller of(Class<?> type) {
        if (!isCamels(type)) {
            return APPLICATION;
        }
        if (Consumer.class.isAssignableFrom(type)) {
            return FileWatches.isFileConsumer(type) ? FILE_POLL : POLL;
        }
        if (Processor.class.isAssignableFrom(type)) {
            return STEP;
        }
        return Synchronization.class.isAssignableFrom(type) ? COMPLETION : OTHER_CAMEL;
    }

    static boolean isCamels(Class<?> type) {
        return type.getName().startsWith("org.apache.camel.");
    }
}
