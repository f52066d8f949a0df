package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Instant;

/** The demo's handle on one {@link Worker} JVM. */
final class WorkerProcess implements AutoCloseable {
    private final String name;
    private final Process process;
    private final PrintStream commands;
    private volatile boolean killed;

    WorkerProcess(String name, String serverUrl, Path logs, Timeline timeline) throws IOException {
        this.name = name;
        Path log = logs.resolve(name + ".log");
        var builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Xmx256m",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Worker.class.getName(),
                        name)
                .redirectError(log.toFile());
        // Not an argument, where any user's ps would show the password.
        builder.environment().put(Worker.SERVER_URL, serverUrl);
        process = builder.start();
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);

        var reader = new Thread(() -> relay(timeline, log), name);
        reader.setDaemon(true);
        reader.start();
    }

    String name() {
        return name;
    }

    void reload(String route, String month) {
        commands.println(route + " " + month + " " + Worker.NO_PAUSE);
    }

    void reloadAndPause(String route, String month, Step after) {
        commands.println(route + " " + month + " " + after);
    }

    void resume() {
        commands.println(Worker.RESUME);
    }

    /** SIGKILL: the worker gets no chance to release anything. */
    void kill() {
        killed = true;
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
    }

    private void relay(Timeline timeline, Path log) {
        String ending = "exited";
        try (BufferedReader output = process.inputReader(UTF_8)) {
            output.lines().map(Event::parse).forEach(timeline::add);
        } catch (IOException | RuntimeException e) {
            ending = "became unreadable (" + e + ")";
        }
        if (!killed) {
            timeline.add(new Event(Instant.now(), name, Step.FAILED, ending + "; see " + log));
        }
    }
}
