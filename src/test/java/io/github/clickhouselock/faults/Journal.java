package io.github.clickhouselock.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A worker process's record. Each line is one unbuffered write, so {@code kill -9} loses nothing that was written. */
final class Journal {
    private final OutputStream out;

    Journal(Path file) throws IOException {
        out = new FileOutputStream(file.toFile(), true);
    }

    void enter(long id, String name, int permits, long token, long asked, boolean prolonged) {
        write("enter", id, System.nanoTime(), name, permits, token, asked, prolonged);
    }

    void step(long id) {
        write("step", id, System.nanoTime());
    }

    void end(long id, Hold.End end) {
        write("end", id, end);
    }

    void note(long id, Hold.Extra extra) {
        write("extra", id, extra);
    }

    void incrementing(long token, long value) {
        write("incrementing", token, value);
    }

    void incremented(long token, long value) {
        write("incremented", token, value);
    }

    void key(String key, KeyEvent.Step step, long at) {
        write("key", key, step, at);
    }

    void mutation(MutationEvent event) {
        write("mutation", event.step(), event.observer(), event.subject(), event.at());
    }

    void load(int file, LoadEvent.Outcome outcome, long began) {
        write("load", file, outcome, began);
    }

    void error(Object id, Exception error) {
        write("error", id, error.toString().replace('\n', ' '));
    }

    private void write(Object... fields) {
        try {
            out.write(Stream.of(fields)
                    .map(String::valueOf)
                    .collect(Collectors.joining(" ", "", "\n"))
                    .getBytes(UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
