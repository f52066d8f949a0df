package io.github.clickhouselock.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.load.stage.Source;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The data of a load. It is streamed, and ClickHouse parses it. */
public final class LoadBody {
    final Source source;

    private LoadBody(Source source) {
        this.source = source;
    }

    private LoadBody(
            Source.Opener opener, String name, @Nullable Path file, @Nullable String query, boolean canBeReadAgain) {
        this(new Source(opener, name, file, query, canBeReadAgain, -1, null));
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
        return new LoadBody(
                new Source(() -> new ByteArrayInputStream(bytes), "", null, null, true, bytes.length, null));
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
        return new LoadBody(source.having(fileName, source.charset()));
    }

    /**
     * Not API: the same bytes, which are text in this charset.
     *
     * @hidden
     */
    public LoadBody in(Charset encoding) {
        return new LoadBody(source.having(source.name(), encoding.equals(UTF_8) ? null : encoding));
    }
}
