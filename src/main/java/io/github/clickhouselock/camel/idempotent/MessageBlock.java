package io.github.clickhouselock.camel.idempotent;

import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.support.ExchangeHelper;
import org.apache.camel.support.processor.DelegateAsyncProcessor;
import org.jspecify.annotations.Nullable;

/** One exchange's pass through an {@code idempotentConsumer} step. */
public final class MessageBlock {
    private static final ThreadLocal<MessageBlock> ENTERING = new ThreadLocal<>();

    final Exchange exchange;
    private volatile boolean failed;

    private MessageBlock(Exchange exchange) {
        this.exchange = exchange;
    }

    /** The pass whose step is asking the repository on this thread. */
    static @Nullable MessageBlock entering() {
        return ENTERING.get();
    }

    boolean hasFailed() {
        return failed;
    }

    /** Records each pass through this step. */
    public static Processor recording(Processor step) {
        return new DelegateAsyncProcessor(step) {
            @Override
            public boolean process(Exchange exchange, AsyncCallback callback) {
                MessageBlock block = new MessageBlock(exchange);
                ENTERING.set(block);
                try {
                    return processor.process(exchange, sync -> {
                        block.failed = exchange.isFailed() || ExchangeHelper.isFailureHandled(exchange);
                        callback.done(sync);
                    });
                } finally {
                    ENTERING.remove();
                }
            }
        };
    }
}
