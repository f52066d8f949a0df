package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.LockLostException;
import java.util.Collection;
import java.util.Optional;
import org.apache.camel.DelegateEndpoint;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Route;
import org.apache.camel.support.LifecycleStrategySupport;

/** Puts a {@link FileWatch} on each file endpoint of a context that may use our repository. */
public final class FileWatches extends LifecycleStrategySupport {
    private static final boolean HAS_CAMEL_FILE = hasCamelFile();

    private static boolean hasCamelFile() {
        try {
            Class.forName("org.apache.camel.component.file.GenericFileEndpoint");
            return true;
        } catch (ClassNotFoundException optional) {
            return false;
        }
    }

    static boolean isFileConsumer(Class<?> type) {
        return HAS_CAMEL_FILE && FileWatch.isConsumer(type);
    }

    @Override
    public void onEndpointAdd(Endpoint endpoint) {
        if (HAS_CAMEL_FILE) {
            FileWatch.installOn(unwrapped(endpoint));
        }
    }

    private static Endpoint unwrapped(Endpoint endpoint) {
        return endpoint instanceof DelegateEndpoint wrapper ? unwrapped(wrapper.getEndpoint()) : endpoint;
    }

    // An endpoint that is configured in Java gets its repository after it was added.
    @Override
    public void onRoutesAdd(Collection<Route> routes) {
        if (HAS_CAMEL_FILE) {
            for (Route route : routes) {
                onEndpointAdd(route.getEndpoint());
                FileWatch.refuseIgnoredOptions(unwrapped(route.getEndpoint()));
            }
        }
    }

    /** The loss, if this is the first step of a file whose lease was lost while it waited for its turn. */
    public static Optional<LockLostException> beforeStep(Exchange exchange) {
        if (!HAS_CAMEL_FILE || exchange.getProperty(ExchangePropertyKey.FILE_EXCHANGE_FILE) == null) {
            return Optional.empty();
        }
        FileWork work = FileWatch.workOf(exchange);
        return work == null ? Optional.empty() : work.enterRoute();
    }
}
