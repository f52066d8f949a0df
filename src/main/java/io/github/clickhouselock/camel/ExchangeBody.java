package io.github.clickhouselock.camel;

import io.github.clickhouselock.camel.feed.MapRows;
import io.github.clickhouselock.camel.feed.StoredObject;
import io.github.clickhouselock.load.LoadBody;
import java.io.File;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.camel.Exchange;
import org.apache.camel.InvalidPayloadException;
import org.apache.camel.Message;
import org.apache.camel.StreamCache;
import org.apache.camel.WrappedFile;
import org.jspecify.annotations.Nullable;

/** An exchange's body as the data of a load, without reading it into memory. */
final class ExchangeBody {
    /** A redelivery would find such a stream partly read, and load only the rest. */
    private static final Set<Object> USED = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private ExchangeBody() {}

    /** Below the consumer's folder, or an object's key. */
    static Optional<String> fileName(Message message) {
        return Optional.ofNullable(message.getHeader(Exchange.FILE_NAME_CONSUMED, String.class))
                .or(() -> ownName(message.getBody()))
                .or(() -> StoredObject.keyOf(message));
    }

    private static Optional<String> ownName(@Nullable Object body) {
        return Optional.ofNullable(
                body instanceof File file
                        ? file.getName()
                        : body instanceof Path path ? String.valueOf(path.getFileName()) : null);
    }

    static LoadBody of(Exchange exchange) throws InvalidPayloadException {
        Message message = exchange.getMessage();
        Object body = message.getMandatoryBody();
        if (MapRows.are(body)) {
            // The name of a file that they came from says nothing of them, and neither does their id.
            return rows(body).named("rows.json");
        }
        // A route that unpacks or converts a file says so in this header.
        String name = ownName(body)
                .or(() -> Optional.ofNullable(message.getHeader(Exchange.FILE_NAME, String.class)))
                .or(() -> fileName(message))
                .orElse("");
        return data(exchange, body).named(name);
    }

    private static LoadBody rows(Object body) {
        if (body instanceof Iterator<?> iterator) {
            return LoadBody.stream(new MapRows(once(iterator)));
        }
        Collection<?> rows = body instanceof Collection<?> list ? list : List.of(body);
        try {
            return LoadBody.bytes(new MapRows(rows.iterator()).readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException("The rows of a load could not be read, so none was loaded: " + e, e);
        }
    }

    private static LoadBody data(Exchange exchange, Object body) throws InvalidPayloadException {
        Message message = exchange.getMessage();
        if (body instanceof WrappedFile<?> wrapped && ConsumedFiles.isOfConsumer(wrapped)) {
            return ConsumedFiles.body(exchange, wrapped, ExchangeBody::once);
        }
        if (body instanceof File file) {
            return LoadBody.file(file.toPath());
        }
        if (body instanceof Path path) {
            return LoadBody.file(path);
        }
        if (body instanceof CharSequence text) {
            return LoadBody.text(text.toString());
        }
        if (body instanceof byte[] bytes) {
            return LoadBody.bytes(bytes);
        }
        if (body instanceof StreamCache cache) {
            cache.reset();
            InputStream bytes = new FilterInputStream(message.getMandatoryBody(InputStream.class)) {
                @Override
                public void close() {
                    cache.reset();
                }
            };
            return exchange.getProperty("CamelFileExchangeFile") instanceof WrappedFile<?> source
                            && ConsumedFiles.isOfConsumer(source)
                    ? ConsumedFiles.cached(exchange, source, bytes, cache.length())
                    : LoadBody.stream(bytes);
        }
        return LoadBody.stream(once(message.getMandatoryBody(InputStream.class)));
    }

    private static <T> T once(T stream) {
        if (!USED.add(stream)) {
            throw new IllegalStateException(
                    "An earlier attempt has read this body, which is a stream. Let the consumer deliver it again, or turn on stream caching");
        }
        return stream;
    }
}
