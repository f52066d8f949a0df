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
    boolean start(@Nullable Exchange exchange, String key) {
        StartedKey own = keys.started(key);
        if (exchange != null && own != null && own.work() instanceof Delivery earlier && earlier.includes(exchange)) {
            return earlier.isTriedAgainBy(exchange);
        }
        if (keys.isFinished(key)) {
            return false;
        }
        if (exchange == null) {
            return keys.startOnceFree(key, StartedKey.ANYONE) != null;
        }
        Delivery delivery = new Delivery(exchange);
        StartedKey entry = keys.startOnceFree(key, delivery);
        if (entry != null) {
            // These travel with Camel's own completion, also to the copy that seda hands it to.
            exchange.getExchangeExtension().addOnCompletion(new AtEnd(Ordered.HIGHEST, delivery::passTo));
            // Under removeOnFailure=false a failed key counts as done, and Camel tells the repository nothing.
            exchange.getExchangeExtension().addOnCompletion(new AtEnd(Ordered.LOWEST, ended -> keys.finish(entry)));
        }
        return entry != null;
    }

    /** One exchange's turn at a key. */
    private static final class Delivery implements StartedKey.Work {
        private final @Nullable UnitOfWork unit;
        private volatile String exchangeId;
        private volatile @Nullable Object lastFailure;

        Delivery(Exchange exchange) {
            unit = exchange.getUnitOfWork();
            exchangeId = exchange.getExchangeId();
            lastFailure = exchange.getProperty(ExchangePropertyKey.EXCEPTION_CAUGHT);
        }

        /** Whether the key cannot end before this exchange has, so that waiting for it would be in vain. */
        boolean includes(Exchange exchange) {
            return exchangeId.equals(exchange.getExchangeId())
                    || exchangeId.equals(exchange.getProperty(ExchangePropertyKey.CORRELATION_ID))
                    || (unit != null && unit.equals(exchange.getUnitOfWork()));
        }

        /** Whether it has come back after a failure, as in a redelivery of the step that called this route. */
        boolean isTriedAgainBy(Exchange exchange) {
            Object before = lastFailure;
            Object now = exchange.getProperty(ExchangePropertyKey.EXCEPTION_CAUGHT);
            lastFailure = now;
            return now != null && !now.equals(before);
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
