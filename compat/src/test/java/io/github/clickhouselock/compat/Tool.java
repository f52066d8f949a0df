package io.github.clickhouselock.compat;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** One version's command line on one table, started as a user would. */
record Tool(Build build, String table) {
    record Result(int status, String output) {}

    /** The words that start it, followed by these arguments. */
    List<String> command(String... arguments) {
        List<String> words = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-jar",
                build.jar("-cli").toString()));
        words.addAll(List.of(arguments));
        return words;
    }

    ProcessBuilder process(List<String> command) {
        ProcessBuilder process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD);
        process.environment().keySet().removeIf(name -> name.startsWith("CLICKHOUSE_"));
        process.environment().put("CLICKHOUSE_URL", Versions.url(0));
        process.environment().put("CLICKHOUSE_LOCK_TABLE", table);
        return process;
    }

    Result run(String... arguments) throws IOException, InterruptedException {
        return run(List.of(arguments), List.of());
    }

    Result run(List<String> arguments, List<String> more) throws IOException, InterruptedException {
        List<String> words = command();
        words.addAll(arguments);
        words.addAll(more);
        Process process = process(words).start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        return new Result(process.waitFor(), output);
    }
}
