package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.read.Unpacked;
import io.github.clickhouselock.store.StoreException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.function.LongConsumer;

/** One reading of a body, which takes its digest on the way. Its failures are unchecked, so that none passes for the network's. */
final class BodyReader extends InputStream {
    private final Source body;
    private final LongConsumer progress;
    private final List<Object> stamp;
    private final InputStream in;
    private final MessageDigest digest = Text.newSha256();
    private volatile long bytes;
    private volatile boolean waiting;

    /** What was read. */
    record Content(String digest, long bytes) {}

    BodyReader(Source body, LongConsumer progress) {
        this.body = body;
        this.progress = progress;
        try {
            stamp = stamp();
            in = body.open();
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    @Override
    public int read() {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public synchronized int read(byte[] chunk, int offset, int most) {
        waiting = true;
        try {
            int length = in.read(chunk, offset, most);
            if (length > 0) {
                digest.update(chunk, offset, length);
                bytes += length;
                progress.accept(bytes);
            }
            return length;
        } catch (CharacterCodingException e) {
            throw Unpacked.damaged(e);
        } catch (IOException e) {
            throw unreadable(e);
        } finally {
            waiting = false;
        }
    }

    long bytes() {
        return bytes;
    }

    /** Whether the source, and not the network, is what an upload waits for. */
    boolean isWaiting() {
        return waiting;
    }

    /** Reads the rest. */
    Content finish() {
        byte[] chunk = new byte[64 * 1024];
        while (read(chunk, 0, chunk.length) >= 0) {
            // Only the digest needs it.
        }
        return new Content(HexFormat.of().formatHex(digest.digest()), bytes);
    }

    /** As when another node has loaded it, and moved it away. */
    boolean isGone() {
        return body.file() != null && Files.notExists(body.file());
    }

    void requireUnchanged() {
        try {
            if (!stamp().equals(stamp)) {
                throw StoreException.unavailable("File " + Text.quote(body.name())
                        + " changed while it was read, so nothing of it was loaded. Try again when it is complete");
            }
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private List<Object> stamp() throws IOException {
        if (body.file() == null) {
            return List.of();
        }
        BasicFileAttributes file = Files.readAttributes(body.file(), BasicFileAttributes.class);
        return List.of(file.size(), file.lastModifiedTime(), String.valueOf(file.fileKey()));
    }

    private static UncheckedIOException unreadable(IOException e) {
        return new UncheckedIOException(
                "The data of a load could not be read, so nothing of it was loaded: " + Text.oneLine(e.toString()), e);
    }

    /** Not {@code close}, which a decompressor calls before the rest has been read. */
    void release() {
        try {
            in.close();
        } catch (IOException e) {
            throw unreadable(e);
        }
    }
}
