package io.github.clickhouselock.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** Every line leaves through here, so that no lock's name can put a control character on the terminal. */
final class Terminal {
    private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);
    private static final PrintStream ERR = new PrintStream(System.err, true, UTF_8);

    private Terminal() {}

    static void print(String line) {
        OUT.println(Text.oneLine(line));
    }

    /** Exactly, for a script, and escaped where a person's terminal could obey it. */
    static void printValue(String text) {
        OUT.println(isTerminal("/dev/stdout") ? Text.oneLine(text) : text);
    }

    /** Continues the line. False if nobody reads any more, as after {@code head}. */
    static boolean printPart(String text) {
        OUT.print(Text.oneLine(text));
        return !OUT.checkError();
    }

    /** False if nobody reads any more. */
    static boolean printAll(List<String> lines) {
        OUT.print(lines.stream()
                .map(line -> Text.oneLine(line) + System.lineSeparator())
                .collect(Collectors.joining()));
        return !OUT.checkError();
    }

    /** Whether a person sees standard error. Java's console is absent as soon as input or output is a pipe. */
    static boolean isWatched() {
        return isTerminal("/dev/stderr");
    }

    private static boolean isTerminal(String stream) {
        try {
            return Path.of(stream).toRealPath().toString().matches("/dev/(pts/|tty).*");
        } catch (IOException notATerminal) {
            return false;
        }
    }

    /** Writes over the line that it wrote last. */
    static void status(String line) {
        ERR.print("\r" + Text.oneLine(line) + "\033[K");
        ERR.flush();
    }

    /** Leaves standard output to the command alone, because the JVM would print its thread dump there on QUIT. */
    static void giveUpOutput() {
        OUT.close();
    }

    static void say(String message) {
        ERR.println("clickhouse-lock: " + Text.oneLine(message));
    }
}
