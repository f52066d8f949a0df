package io.github.clickhouselock.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.load.read.Unpacked;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The data of a load. It is streamed, and ClickHouse parses it. */
public final class LoadBody {
    private final Opener opener;
    final String name;
    final @Nullable Path file;
    final @Nullable String query;
    final boolean canBeReadAgain;
    private final @Nullable Charset charset;

    private interface Opener {
        InputStream open() throws IOException;
    }

    private LoadBody(Opener opener, String name, @Nullable Path file, @Nullable String query, boolean canBeReadAgain) {
        this(opener, name, file, query, canBeReadAgain, null);
    }

    private LoadBody(
            Opener opener,
            String name,
            @Nullable Path file,
            @Nullable String query,
            boolean canBeReadAgain,
            @Nullable Charset charset) {
        this.charset = charset;
        this.opener = opener;
        this.name = name;
        this.file = file;
        this.query = query;
        this.canBeReadAgain = canBeReadAgain;
    }

    /** A file, whose name gives the id, the format and the compression. If it changes while it is read, nothing is loaded. */
    public static LoadBody file(Path file) {
        boolean isPipe = Files.exists(file) && !Files.isRegularFile(file);
        return new LoadBody(
                () -> Files.newInputStream(file),
                String.valueOf(file.getFileName()),
                isPipe ? null : file,
                null,
                !isPipe);
    }

    /** A stream, which is read to its end and closed. It can be loaded only once, even if that fails. */
    public static LoadBody stream(InputStream stream) {
        AtomicBoolean used = new AtomicBoolean();
        return new LoadBody(
                () -> {
                    if (used.getAndSet(true)) {
                        throw new IllegalStateException(
                                "This stream has been read by an earlier attempt; open it again");
                    }
                    return stream;
                },
                "",
                null,
                null,
                false);
    }

    public static LoadBody bytes(byte[] bytes) {
        return new LoadBody(() -> new ByteArrayInputStream(bytes), "", null, null, true);
    }

    public static LoadBody text(String text) {
        return bytes(text.getBytes(UTF_8));
    }

    /** A {@code SELECT} that the server runs, with the table's columns in order, whose values are checked as a file's are. Its text, not its result, is its content. */
    public static LoadBody query(String select) {
        String text = select.strip().replaceFirst("[;\\s]+$", "");
        return new LoadBody(() -> new ByteArrayInputStream(text.getBytes(UTF_8)), "", null, text, true);
    }

    /** The same data, as a file of this name. */
    public LoadBody named(String fileName) {
        return new LoadBody(opener, fileName, file, query, canBeReadAgain, charset);
    }

    /**
     * Not API: the same bytes, which are text in this charset.
     *
     * @hidden
     */
    public LoadBody in(Charset encoding) {
        return new LoadBody(opener, name, file, query, canBeReadAgain, encoding.equals(UTF_8) ? null : encoding);
    }

    /** Plain text comes in UTF-8, in which the ledger has its digest. */
    InputStream open() throws IOException {
        return charset != null && Unpacked.isPlainText(name) ? Unpacked.decode(opener.open(), charset) : opener.open();
    }

    @Nullable
    Charset charsetOnceUnpacked() {
        return Unpacked.isPlainText(name) ? null : charset;
    }
}
