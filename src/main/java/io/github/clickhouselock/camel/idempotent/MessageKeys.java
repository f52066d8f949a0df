package io.github.clickhouselock.camel.idempotent;

import java.util.function.Consumer;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Ordered;
import org.apache.camel.spi.UnitOfWork;
import org.apache.camel.support.SynchronizationAdapter;
import org.jspecify.annotations.Nullable;

/** The keys of {@code idempotentConsumer}, which lets an exchange succeed without running it if its key is not new. */
final class MessageKeys {
    private final KeysInProgress keys;

    MessageKeys(KeysInProgress keys) {
        this.keys = keys;
    }

    /** False only if the key is finished, or will be if this exchange succeeds. */
    boolean start(@Nullable Exchange given, String key) {
        MessageBlock block = MessageBlock.entering();
        // A wrapper may not have passed the exchange on.
        Exchange exchange = given == null && block != null ? block.exchange : given;
        StartedKey own = keys.started(key);
        if (exchange != null && own != null && own.work() instanceof Delivery earlier && earlier.includes(exchange)) {
            return earlier.isTriedAgainIn(block);
        }
        if (exchange == null) {
            return startUnlessFinished(key, StartedKey.ANYONE) != null;
        }
        Delivery delivery = new Delivery(exchange, block);
        StartedKey entry = startUnlessFinished(key, delivery);
        if (entry != null) {
            // These travel with Camel's own completion, also to the copy that seda hands it to.
            exchange.getExchangeExtension().addOnCompletion(new AtEnd(Ordered.HIGHEST, delivery::passTo));
            // Under removeOnFailure=false a failed key counts as done, and Camel tells the repository nothing.
            exchange.getExchangeExtension().addOnCompletion(new AtEnd(Ordered.LOWEST, ended -> keys.finish(entry)));
        }
        return entry != null;
    }

    private @Nullable StartedKey startUnlessFinished(String key, StartedKey.Work work) {
        // The look comes first, so that a duplicate never waits for a node that is only checking its key.
        return keys.isFinished(key) ? null : keys.startOnceFree(key, work);
    }

    /** One exchange's turn at a key. */
    private static final class Delivery implements StartedKey.Work {
        private final @Nullable UnitOfWork unit;
        private volatile String exchangeId;
        private @Nullable MessageBlock lastPass;

        Delivery(Exchange exchange, @Nullable MessageBlock pass) {
            unit = exchange.getUnitOfWork();
            exchangeId = exchange.getExchangeId();
            lastPass = pass;
        }

        /** Whether the key cannot end before this exchange has, so that waiting for it would be in vain. */
        boolean includes(Exchange exchange) {
            return exchangeId.equals(exchange.getExchangeId())
                    || exchangeId.equals(exchange.getProperty(ExchangePropertyKey.CORRELATION_ID))
                    || (unit != null && unit.equals(exchange.getUnitOfWork()));
        }

        /** True, as in a redelivery of the step that called this route, unless the last pass is known not to have failed. */
        synchronized boolean isTriedAgainIn(@Nullable MessageBlock pass) {
            boolean again = lastPass == null || lastPass.hasFailed();
            if (again) {
                lastPass = pass;
            }
            return again;
        }

        void passTo(Exchange completing) {
            exchangeId = completing.getExchangeId();
        }

        @Override
        public boolean isEndedBy(@Nullable Exchange exchange) {
            return exchange == null || exchangeId.equals(exchange.getExchangeId());
        }
    }

    private static final class AtEnd extends SynchronizationAdapter {
        private final int order;
        private final Consumer<Exchange> action;

        AtEnd(int order, Consumer<Exchange> action) {
            this.order = order;
            this.action = action;
        }

        @Override
        public void onDone(Exchange exchange) {
            action.accept(exchange);
        }

        @Override
        public int getOrder() {
            return order;
        }
    }
}
