package io.github.clickhouselock.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import java.io.PrintStream;

/** Every line leaves through here, so that no lock's name can put a control character on the terminal. */
final class Terminal {
    private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);
    private static final PrintStream ERR = new PrintStream(System.err, true, UTF_8);

    private Terminal() {}

    static void print(String line) {
        OUT.println(Text.oneLine(line));
    }

    /** Leaves standard output to the command alone, because the JVM would print its thread dump there on QUIT. */
    static void giveUpOutput() {
        OUT.close();
    }

    static void say(String message) {
        ERR.println("clickhouse-lock: " + Text.oneLine(message));
    }
}
