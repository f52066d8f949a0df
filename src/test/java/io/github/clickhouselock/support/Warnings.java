package io.github.clickhouselock.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;

/** Collects the lock's warnings while it is open. */
public final class Warnings implements AutoCloseable {
    private final PrintStream original = System.err;
    private final ByteArrayOutputStream captured = new ByteArrayOutputStream();

    public Warnings() {
        System.setErr(new PrintStream(captured, true, UTF_8));
    }

    public List<String> containing(String phrase) {
        return at("WARN", phrase);
    }

    public List<String> at(String level, String phrase) {
        return captured.toString(UTF_8)
                .lines()
                .filter(line -> line.contains(level) && line.contains(phrase))
                .toList();
    }

    @Override
    public void close() {
        System.setErr(original);
        original.print(captured.toString(UTF_8));
    }
}
