package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.Lease;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A lock's stored state, as a file that a command reads and writes. */
final class StateFile implements AutoCloseable {
    private static final int MOST_BYTES = 64 * 1024;

    /** Only this user can enter it, so a file that the command puts in the place of ours is private too. */
    final Path folder;

    final Path path;
    private final String before;

    StateFile(@Nullable String state) throws IOException {
        before = requireNonNullElse(state, "");
        folder = Files.createTempDirectory("clickhouse-lock-");
        path = Files.writeString(Files.move(Files.createTempFile(folder, "", ""), folder.resolve("state")), before);
    }

    /** Without the line end that {@code echo} adds. An empty file removes the state. */
    void storeIfChanged(Lease lease) throws IOException {
        if (!Files.isRegularFile(path) || Files.size(path) > MOST_BYTES + 2) {
            throw new IOException("it must stay a file of at most 64 KiB; to remove the state, empty it");
        }
        String text;
        try {
            text = Files.readString(path);
        } catch (CharacterCodingException e) {
            throw new IOException("it is not UTF-8 text", e);
        }
        String state = text.replaceFirst("\\r?\\n\\z", "");
        if (!text.equals(before)) {
            lease.writeState(state.isEmpty() ? null : state);
        }
    }

    @Override
    public void close() throws IOException {
        try (Stream<Path> files = Files.exists(folder) ? Files.walk(folder) : Stream.empty()) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(file);
            }
        }
    }
}
