package io.github.clickhouselock.camel.idempotent;

/**
 * Who calls the repository. Camel uses the same few methods with different meanings, and a repository that several
 * nodes share must tell them apart, or one node's tidying would undo another's work.
 */
public enum Caller {
    /** A file consumer's poll. It removes the key of every file that it did not start, also one that it never added. */
    FILE_POLL,
    /** The end of a file's exchange. With {@code idempotentEager=false} it adds a finished key, and never confirms it. */
    FILE_COMPLETION,
    /** The idempotent consumer's start. With {@code removeOnFailure=false} nothing follows it after a failure. */
    IDEMPOTENT_CONSUMER,
    OTHER_CAMEL,
    USER;

    private static final StackWalker STACK = StackWalker.getInstance();

    /** Whoever called the method that calls this one. */
    public static Caller find() {
        String name = STACK.walk(frames -> frames.skip(2).findFirst())
                .map(StackWalker.StackFrame::getClassName)
                .orElse("");
        return switch (name) {
            case "org.apache.camel.component.file.GenericFileConsumer" -> FILE_POLL;
            case "org.apache.camel.component.file.GenericFileOnCompletion" -> FILE_COMPLETION;
            case "org.apache.camel.processor.idempotent.IdempotentConsumer" -> IDEMPOTENT_CONSUMER;
            default ->
                name.startsWith("org.apache.camel.component.file.") || name.startsWith("org.apache.camel.processor.")
                        ? OTHER_CAMEL
                        : USER;
        };
    }
}
