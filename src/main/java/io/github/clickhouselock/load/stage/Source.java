package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.read.Piece;
import io.github.clickhouselock.load.read.Unpacked;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Where a body's bytes come from.
 *
 * @param name empty unless it counts as a file
 * @param file null unless it is a regular one
 * @param length of bytes that are in memory; otherwise negative
 * @param charset null for UTF-8
 */
public record Source(
        Opener opener,
        String name,
        @Nullable Path file,
        @Nullable String query,
        boolean canBeReadAgain,
        long length,
        @Nullable Charset charset) {

    public interface Opener {
        InputStream open() throws IOException;
    }

    public Source having(String otherName, @Nullable Charset encoding) {
        return new Source(opener, otherName, file, query, canBeReadAgain, length, encoding);
    }

    /** Whether it may share an upload. */
    public boolean isSmall() {
        long size = file == null ? length : file.toFile().length();
        return size >= 0 && size <= Piece.MOST_BYTES;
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
