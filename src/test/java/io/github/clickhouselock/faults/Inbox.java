package io.github.clickhouselock.faults;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Numbered files that every worker sees, with no read lock. A file waits until a worker takes it off the list. */
record Inbox(Path directory) {
    static final int ROWS_PER_FILE = 6;

    private static final String WAITING = "waiting";

    void create() throws IOException {
        Files.createDirectories(directory.resolve(WAITING));
        Files.createDirectories(directory.resolve("files"));
    }

    Path path(int file) {
        return directory.resolve("files").resolve(file + ".csv");
    }

    void add(int file) throws IOException {
        Files.writeString(
                path(file),
                IntStream.range(0, ROWS_PER_FILE)
                        .mapToObj(n -> file + "," + n + "\n")
                        .collect(Collectors.joining("", "file,n\n", "")));
        offer(file);
    }

    void offer(int file) throws IOException {
        Files.writeString(mark(file), "");
    }

    List<Integer> waiting() {
        try (Stream<Path> marks = Files.list(directory.resolve(WAITING))) {
            return marks.map(mark -> Integer.valueOf(mark.getFileName().toString()))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void remove(int file) {
        try {
            Files.deleteIfExists(mark(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Path mark(int file) {
        return directory.resolve(WAITING).resolve(Integer.toString(file));
    }
}
