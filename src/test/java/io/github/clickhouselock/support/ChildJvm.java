package io.github.clickhouselock.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Another operating-system process on the test classpath, driven by lines of text. */
public final class ChildJvm implements AutoCloseable {
    private static final long LIMIT_SECONDS = 60;
    private static final int STDERR_TAIL_CHARS = 4_000;

    private final Process process;
    private final Path stderr;
    private final Thread reader = new Thread(this::readOutput, "child-jvm-output");
    private final List<String> lines = new ArrayList<>();
    private final List<String> unconsumed = new ArrayList<>();
    private boolean ended;

    private ChildJvm(Process process, Path stderr) {
        this.process = process;
        this.stderr = stderr;
    }

    public static ChildJvm start(Class<?> main, List<String> jvmArgs, String... args) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Dfile.encoding=UTF-8"));
        command.addAll(jvmArgs);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        command.addAll(List.of(args));
        try {
            Path logs = Files.createDirectories(Path.of("target", "child-jvms"));
            Path stderr = Files.createTempFile(logs, main.getSimpleName() + "-", ".log");
            var child = new ChildJvm(
                    new ProcessBuilder(command).redirectError(stderr.toFile()).start(), stderr);
            child.reader.setDaemon(true);
            child.reader.start();
            return child;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public void send(String line) {
        try {
            process.getOutputStream().write((line + "\n").getBytes(UTF_8));
            process.getOutputStream().flush();
        } catch (IOException e) {
            throw failure("Cannot send '" + line + "'", e);
        }
    }

    /** Consumes and returns the first unconsumed line with this prefix, whole. Other lines stay for later calls. */
    public synchronized String awaitLine(String prefix) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(LIMIT_SECONDS);
        while (true) {
            for (Iterator<String> candidates = unconsumed.iterator(); candidates.hasNext(); ) {
                String line = candidates.next();
                if (line.startsWith(prefix)) {
                    candidates.remove();
                    return line;
                }
            }
            long left = deadline - System.nanoTime();
            if (ended || left <= 0) {
                throw failure("No line starts with '" + prefix + "' among " + unconsumed, null);
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            } catch (InterruptedException e) {
                throw interrupted(e);
            }
        }
    }

    /** Everything printed so far, consumed or not. */
    public synchronized List<String> lines() {
        return List.copyOf(lines);
    }

    /** Sends SIGKILL and waits until the process is gone. */
    public void kill() {
        // Through the handle, which leaves the last output readable.
        process.toHandle().destroyForcibly();
        awaitExit();
    }

    public void freeze() {
        signal("STOP");
    }

    public void thaw() {
        signal("CONT");
    }

    /** Returns the exit code, once all output is in {@link #lines()}. */
    public int awaitExit() {
        try {
            if (!process.waitFor(LIMIT_SECONDS, TimeUnit.SECONDS)) {
                throw failure("The process did not exit", null);
            }
            reader.join(TimeUnit.SECONDS.toMillis(LIMIT_SECONDS));
            return process.exitValue();
        } catch (InterruptedException e) {
            throw interrupted(e);
        }
    }

    @Override
    public void close() {
        kill();
    }

    private void signal(String name) {
        try {
            // The shell's built-in, because slim images have no kill program.
            if (!process.isAlive()
                    || new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                                    .start()
                                    .waitFor()
                            != 0) {
                throw failure("Cannot send SIG" + name, null);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            throw interrupted(e);
        }
    }

    private void readOutput() {
        try (BufferedReader output = process.inputReader(UTF_8)) {
            output.lines().forEach(this::add);
        } catch (IOException | UncheckedIOException closed) {
            // The process has gone; awaitLine reports whatever is missing.
        } finally {
            end();
        }
    }

    private synchronized void add(String line) {
        lines.add(line);
        unconsumed.add(line);
        notifyAll();
    }

    private synchronized void end() {
        ended = true;
        notifyAll();
    }

    private AssertionError interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return failure("Interrupted", cause);
    }

    private AssertionError failure(String message, Exception cause) {
        try {
            String log = new String(Files.readAllBytes(stderr), UTF_8);
            String tail = log.substring(Math.max(0, log.length() - STDERR_TAIL_CHARS));
            return new AssertionError(message + ". " + process + ", end of " + stderr + ":\n" + tail, cause);
        } catch (IOException e) {
            return new AssertionError(message + ". Cannot read " + stderr, e);
        }
    }
}
