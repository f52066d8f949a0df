package io.github.clickhouselock.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A shell script that runs beside the job and exchanges lines with this process. It must answer an empty line with an
 * empty line. One that could not start, or has died, hears and says nothing.
 */
final class HelperShell implements AutoCloseable {
    private final Semaphore answers = new Semaphore(0);
    private @Nullable Process shell;

    /** The listener gets every line but the empty ones, on a thread of its own. */
    void start(String script, List<String> arguments, Consumer<String> listener) {
        // Its command line must not name the tool, or a kill by that name would hit it too.
        List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", "eval \"$SCRIPT\"", "sh"));
        command.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD);
        builder.environment().put("SCRIPT", script);
        builder.environment().put("LC_ALL", "C");
        builder.environment().merge("PATH", "/usr/bin:/bin", (own, usual) -> usual + ":" + own);
        try {
            Process started = builder.start();
            shell = started;
            Thread reader = new Thread(() -> listen(started, listener), "helper-shell");
            reader.setDaemon(true);
            reader.start();
        } catch (IOException noShell) {
            return;
        }
        catchUp();
    }

    private boolean isAlive() {
        return shell != null && shell.isAlive();
    }

    synchronized void tell(String line) {
        try {
            if (shell != null) {
                shell.getOutputStream().write((line + "\n").getBytes(US_ASCII));
                shell.getOutputStream().flush();
            }
        } catch (IOException gone) {
            // Nobody is left to hear it.
        }
    }

    /** Waits, for a second at most, until the listener has heard all that the script has to say so far. */
    void catchUp() {
        ask("");
    }

    /** Sends a line and waits, for a second at most, for an empty line or the script's end. */
    void ask(String line) {
        answers.drainPermits();
        tell(line);
        try {
            if (isAlive()) {
                boolean unused = answers.tryAcquire(1, TimeUnit.SECONDS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void listen(Process from, Consumer<String> listener) {
        try (BufferedReader lines = from.inputReader(US_ASCII)) {
            lines.lines().forEach(line -> {
                if (line.isEmpty()) {
                    answers.release();
                } else {
                    listener.accept(line);
                }
            });
        } catch (IOException | UncheckedIOException gone) {
            // The same as the end of its output.
        }
        answers.release();
    }

    /** Ends its input. */
    @Override
    public synchronized void close() {
        try {
            if (shell != null) {
                shell.getOutputStream().close();
            }
        } catch (IOException gone) {
            // It has ended already.
        }
    }
}
