package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The demo's handle on one {@link Node}, and on what that node has printed. */
final class NodeProcess {
    private final String name;
    private final Process process;
    private final List<String> output = new CopyOnWriteArrayList<>();

    NodeProcess(String name, String serverUrl, Path home, boolean locked) throws IOException {
        this.name = name;
        var builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Xmx256m",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Node.class.getName(),
                        name,
                        home.toString(),
                        Boolean.toString(locked))
                .redirectError(home.resolve(name + ".log").toFile());
        // Not an argument, where any user's ps would show the password.
        builder.environment().put(Node.SERVER_URL, serverUrl);
        process = builder.start();
        // A frozen node cannot notice that the demo has ended.
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));

        var reader = new Thread(() -> process.inputReader(UTF_8).lines().forEach(output::add), name);
        reader.setDaemon(true);
        reader.start();
    }

    boolean isUp() {
        return output.stream().anyMatch(line -> line.startsWith("is up"));
    }

    void freeze() throws IOException, InterruptedException {
        signal("STOP");
    }

    void wake() throws IOException, InterruptedException {
        signal("CONT");
    }

    void kill() {
        process.toHandle().destroyForcibly();
        process.onExit().join();
    }

    private void signal(String signal) throws IOException, InterruptedException {
        if (new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid())
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("Cannot send SIG" + signal + " to " + name);
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
