package io.github.clickhouselock.camel.feed;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Optional;
import org.apache.camel.Exchange;
import org.apache.camel.Message;
import org.apache.camel.spi.Synchronization;
import org.apache.camel.spi.UnitOfWork;
import org.apache.camel.support.DefaultExchange;
import org.apache.camel.support.SynchronizationAdapter;

/** An object that {@code aws2-s3} has handed over. */
public final class StoredObject {
    private static final String CONSUMER = "org.apache.camel.component.aws2.s3.AWS2S3Consumer";

    private StoredObject() {}

    public static Optional<String> keyOf(Message message) {
        return Optional.ofNullable(message.getHeader("CamelAwsS3Key", String.class));
    }

    /** A console makes such an object to show a folder. */
    public static boolean isFolder(Message message) {
        return keyOf(message).filter(key -> key.endsWith("/")).isPresent()
                && Long.valueOf(0).equals(message.getHeader("CamelAwsS3ContentLength", Long.class));
    }

    /** The consumer deletes an object whose exception was handled. After this, it takes the exchange for failed all the same. */
    public static void keep(Exchange exchange) {
        UnitOfWork work = exchange.getUnitOfWork();
        if (work == null || keyOf(exchange.getMessage()).isEmpty()) {
            return;
        }
        Exchange holder = new DefaultExchange(exchange.getContext());
        work.handoverSynchronization(holder, each -> each.getClass().getName().startsWith(CONSUMER));
        for (Synchronization ofConsumer :
                requireNonNullElse(holder.getExchangeExtension().handoverCompletions(), List.<Synchronization>of())) {
            work.addSynchronization(new SynchronizationAdapter() {
                @Override
                public void onDone(Exchange done) {
                    ofConsumer.onFailure(done);
                }
            });
        }
    }
}
