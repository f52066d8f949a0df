package io.github.clickhouselock.load.read;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.github.luben.zstd.ZstdInputStream;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.BadData;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PushbackInputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.IOSupplier;
import org.apache.commons.io.input.ChecksumInputStream;
import org.apache.commons.io.input.ReaderInputStream;
import org.jspecify.annotations.Nullable;

/** A body without its compression, and in UTF-8. One that is cut short or damaged fails at the latest with its last read. */
public final class Unpacked implements AutoCloseable {
    private static final Pattern PACKED = Pattern.compile("(?is)(.*)\\.(gz|zst|bz2|xz|zip)");
    private static final Map<String, String> MAGIC =
            Map.of("gz", "1f8b", "zst", "28b52ffd", "bz2", "425a68", "xz", "fd377a", "zip", "504b0304");
    private static final int BUFFER = 64 * 1024;

    private final List<Path> spooled = new ArrayList<>();
    private @Nullable ZipFile archive;
    private InputStream stream;
    private String name;
    private final Format format;

    /** {@code chosen} wins over the name's extension. {@code body} fails only with unchecked exceptions. */
    public Unpacked(InputStream body, String fileName, @Nullable String chosen, @Nullable Charset charset) {
        stream = body;
        name = fileName;
        boolean isOpen = false;
        try {
            Matcher packed = PACKED.matcher(fileName);
            if (packed.matches()) {
                name = packed.group(1);
                String extension = packed.group(2).toLowerCase(Locale.ROOT);
                stream = new BufferedInputStream(body, BUFFER);
                // A route that has unpacked a body gives its format, and may leave it its name.
                if (chosen == null || mayBePacked(extension, stream)) {
                    stream = unpack(extension, stream);
                }
            }
            format = Format.of(chosen, name);
            stream = charset == null || format.family() == Format.Family.PARQUET ? stream : decode(stream, charset);
            isOpen = true;
        } catch (IOException e) {
            throw damaged(e);
        } finally {
            if (!isOpen) {
                close();
            }
        }
    }

    private static boolean mayBePacked(String extension, InputStream body) throws IOException {
        byte[] magic = HexFormat.of().parseHex(requireNonNull(MAGIC.get(extension)));
        body.mark(magic.length);
        byte[] start = body.readNBytes(magic.length);
        body.reset();
        return Arrays.equals(start, Arrays.copyOf(magic, start.length));
    }

    /** Whether a file of this name is text as it stands. */
    public static boolean isPlainText(String fileName) {
        return !PACKED.matcher(fileName).matches()
                && !fileName.toLowerCase(Locale.ROOT).endsWith(".parquet");
    }

    /** In UTF-8. Bytes that the charset does not have fail it. */
    public static InputStream decode(InputStream text, Charset charset) throws IOException {
        return ReaderInputStream.builder()
                .setReader(new InputStreamReader(text, charset.newDecoder()))
                .setCharset(UTF_8)
                .get();
    }

    // An application may have a release of the library that is older than its builders.
    @SuppressWarnings("deprecation")
    private InputStream unpack(String extension, InputStream body) throws IOException {
        try {
            return switch (extension) {
                case "gz" -> new GzipCompressorInputStream(body, true);
                case "bz2" -> new BZip2CompressorInputStream(body, true);
                case "xz" -> new XZCompressorInputStream(body, true);
                case "zst" -> Zstd.unpack(body);
                default -> onlyFileOf(spool(body));
            };
        } catch (NoClassDefFoundError missing) {
            throw new IllegalArgumentException(
                    "A ." + extension + " file needs the library "
                            + Map.of("xz", "org.tukaani:xz", "zst", "com.github.luben:zstd-jni")
                                    .getOrDefault(extension, "org.apache.commons:commons-compress")
                            + "; add it as a dependency",
                    missing);
        }
    }

    // From a file, because only the directory at its end shows that an archive is whole.
    private InputStream onlyFileOf(Path file) throws IOException {
        ZipFile zip = new ZipFile(file.toFile(), ISO_8859_1);
        archive = zip;
        List<? extends ZipEntry> files = zip.stream()
                .filter(entry -> !entry.isDirectory() && !entry.getName().startsWith("__MACOSX/"))
                .toList();
        if (files.size() != 1) {
            throw new BadData(
                    "it is an archive of " + files.size() + " files, and a load takes one. Unpack it, and load each");
        }
        ZipEntry entry = files.get(0);
        name = entry.getName();
        return ChecksumInputStream.builder()
                .setInputStream(zip.getInputStream(entry))
                .setChecksum(new CRC32())
                .setExpectedChecksumValue(entry.getCrc())
                .setCountThreshold(entry.getSize())
                .get();
    }

    /** Into a temporary file, which lasts until this is closed. */
    Path spool(InputStream bytes) throws IOException {
        Path file = unlessDiskFails(() -> Files.createTempFile("clickhouse-lock-", ".tmp"));
        spooled.add(file);
        try (OutputStream out = unlessDiskFails(() -> Files.newOutputStream(file))) {
            byte[] chunk = new byte[BUFFER];
            for (int length = bytes.read(chunk); length >= 0; length = bytes.read(chunk)) {
                int read = length;
                unlessDiskFails(() -> {
                    out.write(chunk, 0, read);
                    return read;
                });
            }
        }
        return file;
    }

    /** A full disk is no fault of the file, which must not be rejected for it. */
    private static <T> T unlessDiskFails(IOSupplier<T> work) {
        try {
            return work.get();
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "A load could not write to java.io.tmpdir, so nothing of it was loaded: "
                            + Text.oneLine(e.toString()),
                    e);
        }
    }

    InputStream stream() {
        return stream;
    }

    Format format() {
        return format;
    }

    public static BadData damaged(IOException e) {
        return new BadData(
                e instanceof CharacterCodingException
                        ? "it has bytes that its charset does not; correct the charset"
                        : "it is cut short or damaged, or is not compressed as its name says ("
                                + Text.oneLine(e.toString()) + ")");
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(stream, archive);
        spooled.forEach(file -> FileUtils.deleteQuietly(file.toFile()));
    }

    /** A class of its own, because only newer JDBC drivers bring this library. */
    private static final class Zstd {
        static InputStream unpack(InputStream body) throws IOException {
            body.mark(1);
            if (body.read() < 0) {
                throw new EOFException("it has no frame");
            }
            body.reset();
            // The library overlooks a cut in a frame that came in one read with the end of the frame before it. So the
            // last
            // byte always comes in a read of its own.
            return new ZstdInputStream(new PushbackInputStream(body) {
                @Override
                public int read(byte[] chunk, int offset, int most) throws IOException {
                    int length = super.read(chunk, offset, most);
                    if (length > 1) {
                        unread(chunk[offset + --length]);
                    }
                    return length;
                }
            });
        }
    }
}
