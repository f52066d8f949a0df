package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_2;
import static io.github.clickhouselock.compat.Versions.newTable;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.compat.Node.Terms;
import io.github.clickhouselock.compat.Tool.Result;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Scripts that were written for the command line of 1.2.0 still work. Each scenario runs on both tools, side by side. */
@Execution(ExecutionMode.SAME_THREAD)
class CommandLineTest {
    private static final Pattern COMMAND = Pattern.compile("(?m)^  ([a-z][a-z-]*)(?=[, ]|$)");
    private static final Pattern OPTION = Pattern.compile("(?m)^ {2,6}(?:(-\\w), )?(--[a-z-]+=?)");

    private interface Scenario {
        List<String> observe(Tool tool) throws Exception;
    }

    /** Returns what the release showed, so that a test can prove that its scenario saw something. */
    private static List<String> assertKept(Scenario scenario) throws Exception {
        Future<List<String>> released = inBackground(() -> scenario.observe(new Tool(V1_2, newTable())));
        List<String> current = scenario.observe(new Tool(CURRENT, newTable()));
        assertThat(current).containsAll(released.get());
        return released.get();
    }

    private static <T> Future<T> inBackground(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        new Thread(task).start();
        return task;
    }

    @Test
    void everyCommandAndOptionIsKept() throws Exception {
        List<String> released = assertKept(tool -> offered(tool, List.of()));

        assertThat(released)
                .contains(
                        " --url=",
                        "run -h",
                        "run --shared",
                        "run --hold-at-least=",
                        "history --since=",
                        "force-release --json",
                        "ddl --protocol=",
                        "load --mode=",
                        "loads settle --already-loaded");
    }

    /** The options of a command and of all those below it. */
    private static List<String> offered(Tool tool, List<String> command) throws Exception {
        String help = tool.run(command, List.of("--help")).output();
        List<String> offered = new ArrayList<>(options(String.join(" ", command), help));
        String below = help.contains("Commands:") ? help.substring(help.indexOf("Commands:")) : "";
        for (MatchResult found : COMMAND.matcher(below).results().toList()) {
            offered.addAll(offered(
                    tool,
                    Stream.concat(command.stream(), Stream.of(found.group(1))).toList()));
        }
        return offered;
    }

    /** An option that takes a value ends with {@code =}. */
    private static List<String> options(String command, String help) {
        List<String> options = new ArrayList<>();
        OPTION.matcher(help).results().forEach(found -> {
            options.add(command + " " + found.group(2));
            if (found.group(1) != null) {
                options.add(command + " " + found.group(1));
            }
        });
        return options;
    }

    @Test
    void everyExitStatusIsKept(@TempDir Path folder) throws Exception {
        String notExecutable = Files.createFile(folder.resolve("data")).toString();

        List<String> released = assertKept(tool -> {
            Tool other = new Tool(tool.build().equals(V1_2) ? CURRENT : V1_2, tool.table());
            return List.of(
                    "own " + tool.run("run", "a", "--", "sh", "-c", "exit 7").status(),
                    "usage "
                            + tool.run("run", "a", "--timeout", "soon", "--", "true")
                                    .status(),
                    "failed "
                            + tool.run("check", "--table", "missing", "--no-create-table")
                                    .status(),
                    "held by the other version "
                            + other.run(
                                            List.of("run", "a", "--"),
                                            tool.command("run", "a", "--timeout", "0", "--", "true"))
                                    .status(),
                    "broken by the other version "
                            + tool.run(List.of("run", "a", "--"), other.command("force-release", "a"))
                                    .status(),
                    "not executable "
                            + tool.run("run", "a", "--", notExecutable).status(),
                    "not found "
                            + tool.run("run", "a", "--", notExecutable + ".missing")
                                    .status(),
                    "signalled " + signalledWhileWaiting(new Tool(tool.build(), newTable())));
        });

        assertThat(released)
                .map(line -> line.replaceAll("\\D", ""))
                .containsExactly("7", "2", "69", "75", "76", "126", "127", "143");
    }

    private static int signalledWhileWaiting(Tool tool) throws Exception {
        try (Node holder = Versions.connect(V1_2, Protocol.QUEUE, tool.table())) {
            holder.acquire("taken", Terms.DETACHED).close();
            Process waiter = tool.process(tool.command("run", "taken", "--timeout", "1m", "--", "true"))
                    .start();
            try {
                await().atMost(1, MINUTES)
                        .until(() -> holder.claims("taken").stream().anyMatch(claim -> claim.startsWith("WAITING")));
            } finally {
                waiter.destroy();
            }
            return waiter.waitFor();
        }
    }

    @Test
    void aCommandGetsTheSameVariables() throws Exception {
        List<String> released = assertKept(tool -> tool.run("run", "sales:jan", "--", "env")
                .output()
                .lines()
                .filter(line -> line.startsWith("CLICKHOUSE_LOCK_"))
                .map(line -> line.replaceFirst("(ID|GUARD|TABLE)=.+", "$1")
                        .replaceFirst("JOB_\\w+", "JOB_<id>")
                        .replaceFirst("=\\d+$", "=<digits>"))
                .toList());

        assertThat(released)
                .contains("CLICKHOUSE_LOCK_NAME=sales:jan", "CLICKHOUSE_LOCK_TOKEN=<digits>", "CLICKHOUSE_LOCK_GUARD");
    }

    @Test
    void everyFieldOfTheJsonIsKept() throws Exception {
        List<String> released = assertKept(tool -> {
            try (Node node = Versions.connect(V1_2, Protocol.QUEUE, tool.table())) {
                node.acquire("held", Terms.DETACHED).close();
                node.acquire("dead", Terms.OVERRUNNING);
                assertThat(tool.run("run", "past", "--owner", "cron", "--history", "1d", "--", "true")
                                .status())
                        .isZero();
                await().atMost(1, MINUTES).until(() -> node.claims("dead").equals(List.of("STALE 1.2.0")));
            }
            List<String> facts = new ArrayList<>();
            for (String command : List.of(
                    "list",
                    "status held",
                    "status free",
                    "history",
                    "cleanup",
                    "force-release held",
                    "check",
                    "ddl --table t")) {
                Result result = tool.run(List.of(command.split(" ", -1)), List.of("--json"));
                assertThat(result.status())
                        .as("%s of %s", command, tool.build())
                        .isZero();
                JsonOutput.facts(result.output()).forEach(fact -> facts.add(command + ": " + fact));
            }
            return facts;
        });

        assertThat(released)
                .contains(
                        "list: [].token = \"<digits>\"",
                        "status held: .holders[].state = \"held\"",
                        "status free: .locked = false",
                        "history: [].heldMs = NUMBER",
                        "cleanup: [].state = \"stale\"",
                        "force-release held: [].expires = \"<time>\"",
                        "check: .ok = true");
    }

    @Test
    void aRenamedFieldOrAnotherKindOfValueIsAnotherFact() throws Exception {
        List<String> before = JsonOutput.facts("[{\"token\":\"17\"}]");

        assertThat(JsonOutput.facts("[{\"token\":\"18\",\"new\":1}]")).containsAll(before);
        assertThat(JsonOutput.facts("[{\"token\":17}]").containsAll(before)).isFalse();
        assertThat(JsonOutput.facts("[{\"fence\":\"17\"}]").containsAll(before)).isFalse();
    }
}
