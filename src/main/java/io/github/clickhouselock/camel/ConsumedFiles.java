package io.github.clickhouselock.camel;

import io.github.clickhouselock.load.LoadBody;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.WrappedFile;
import org.apache.camel.component.file.GenericFile;
import org.apache.camel.component.file.GenericFileEndpoint;
import org.apache.commons.io.input.ProxyInputStream;

/** The bytes of a file that a {@code file:}, FTP or SFTP consumer has handed over, past Camel's conversions. */
final class ConsumedFiles {
    private ConsumedFiles() {}

    /** By name, because camel-file is optional. */
    static boolean isOfConsumer(WrappedFile<?> file) {
        return Stream.<Class<?>>iterate(file.getClass(), Objects::nonNull, Class::getSuperclass)
                .anyMatch(type -> type.getName().equals("org.apache.camel.component.file.GenericFile"));
    }

    /** Camel would convert text into the JVM's own charset, and the remote consumers ignore their {@code charset}. */
    static LoadBody body(Exchange exchange, WrappedFile<?> wrapped, UnaryOperator<InputStream> once) {
        GenericFile<?> file = (GenericFile<?>) wrapped;
        Object content = file.getBody();
        LoadBody body;
        if (content instanceof File local) {
            body = LoadBody.file(local.toPath());
        } else if (content instanceof InputStream download) {
            body = LoadBody.stream(whole(once.apply(download), file));
        } else {
            body = LoadBody.bytes(exchange.getContext().getTypeConverter().convertTo(byte[].class, exchange, content));
        }
        return inItsCharset(body, file, exchange);
    }

    /**
     * Stream caching reads a download before the first step of the route, and leaves only its length to tell it from a body
     * that a step has made.
     */
    static LoadBody cached(Exchange exchange, WrappedFile<?> wrapped, InputStream bytes, long length) {
        GenericFile<?> file = (GenericFile<?>) wrapped;
        return file.getBody() instanceof InputStream && length <= file.getFileLength()
                ? inItsCharset(LoadBody.stream(whole(bytes, file)), file, exchange)
                : LoadBody.stream(bytes);
    }

    private static LoadBody inItsCharset(LoadBody body, GenericFile<?> file, Exchange exchange) {
        String charset = file.getCharset() != null
                ? file.getCharset()
                : exchange.getFromEndpoint() instanceof GenericFileEndpoint<?> consumer ? consumer.getCharset() : null;
        return charset == null ? body : body.in(Charset.forName(charset));
    }

    /** With {@code streamDownload}, Camel takes a transfer that was aborted for one that has ended. */
    private static InputStream whole(InputStream download, GenericFile<?> file) {
        return new ProxyInputStream(download) {
            private long bytes;

            @Override
            protected void afterRead(int length) throws IOException {
                bytes += Math.max(0, length);
                if (length < 0 && bytes < file.getFileLength()) {
                    throw new IOException(
                            "its transfer ended after " + bytes + " of " + file.getFileLength()
                                    + " bytes. If that happens every time, set binary=true, or remove streamDownload from a route that changes the body");
                }
            }
        };
    }
}
