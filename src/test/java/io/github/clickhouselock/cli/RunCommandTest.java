package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.camel.CamelContext;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Slow
class RunCommandTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final LockClient rival = db.client("rival");

    private Tool run(String options, String script) throws IOException {
        return run(Map.of(), options, "sh", "-c", script);
    }

    private Tool run(Map<String, String> variables, String options, String... command) throws IOException {
        return new Tool(
                db,
                variables,
                Stream.concat(Stream.of(("run sales " + options + " --").split(" +", -1)), Stream.of(command))
                        .toArray(String[]::new));
    }

    @Test
    void theCommandGetsInputArgumentsAndTheLockAndItsOutputAndStatusComeBack() throws Exception {
        Tool tool = run(
                Map.of(),
                "",
                "sh",
                "-c",
                "read line; printf '%s\\n' \"$line\" \"$*\" $CLICKHOUSE_LOCK_NAME $CLICKHOUSE_LOCK_ABANDONED $CLICKHOUSE_LOCK_TOKEN \"$CLICKHOUSE_LOCK_GUARD\"; echo oops >&2; read line; exit 3",
                "sh",
                "--timeout",
                "@pom.xml",
                "--",
                "${x}");
        tool.type("hello\n");
        await().until(() -> tool.err().equals("oops\n"));
        List<String> lines = tool.out().lines().toList();

        assertThat(lines)
                .startsWith(
                        "hello",
                        "--timeout @pom.xml -- ${x}",
                        "sales",
                        "false",
                        "" + rival.status("sales").holders().get(0).token());
        assertThat(db.server.query("SELECT 1 WHERE " + lines.get(5))).isEqualTo("1");
        tool.type("\n");
        assertThat(tool.status()).isEqualTo(3);
        assertThat(rival.acquire(db.tryOnce("sales")).abandoned()).isFalse();
    }

    @Test
    void aShellJobAndARouteExcludeEachOther() throws Exception {
        CompletableFuture<Void> inside = new CompletableFuture<>();
        CompletableFuture<Void> leave = new CompletableFuture<>();
        CamelContext camel = db.closing(new DefaultCamelContext());
        ClickHouseLockComponent component = db.component(db.server.url());
        component.setOwner("the route");
        camel.addComponent("clickhouse-lock", component);
        RouteBuilder.addRoutes(
                camel,
                routes -> routes.from("direct:in")
                        .policy(new ClickHouseLockPolicy("clickhouse-lock:sales?timeout=0"))
                        .process(exchange -> {
                            inside.complete(null);
                            Fixture.get(leave);
                        }));
        camel.start();
        ProducerTemplate template = camel.createProducerTemplate();
        template.asyncSendBody("direct:in", "");
        Fixture.get(inside);

        Tool job = run("", "echo in; read line");
        await().until(() -> job.err().contains("Waiting for lock 'sales': held by the route since"));
        assertThat(job.out()).isEmpty();
        leave.complete(null);
        await().until(() -> job.out().equals("in\n"));

        assertThat(template.send("direct:in", exchange -> {}).getException()).isInstanceOf(LockTimeoutException.class);
        job.type("\n");
        assertThat(job.status()).isZero();
        assertThat(template.send("direct:in", exchange -> {}).getException()).isNull();
    }

    @Test
    void aBusyLockIs75() throws Exception {
        rival.acquire(db.request("sales"));

        Tool tool = run("--timeout 0", "echo ran");

        assertThat(tool.status()).isEqualTo(75);
        assertThat(tool.err()).contains("held by rival", "wait longer, with --timeout");
        assertThat(tool.out()).isEmpty();
    }

    @Test
    void aFailureOfClickHouseIs69AndShowsNoPassword() throws Exception {
        Tool tool = run(Map.of("CLICKHOUSE_PASSWORD", "wrong-secret"), "", "echo", "ran");

        assertThat(tool.status()).isEqualTo(69);
        assertThat(tool.err()).contains("rejected the credentials").doesNotContain("wrong-secret");
        assertThat(tool.out()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "run sales echo ran | Put -- before the command",
                "run sales --lease 5 -- echo ran | --lease (5ms) is too short",
                "run sales --timeout soon -- echo ran | is not a duration",
                "run sales --url= -- echo ran | Set CLICKHOUSE_URL",
                "run sales | COMMAND",
                "unlock sales | --help"
            })
    void wrongUsageIs2(String args, String advice) throws Exception {
        Tool tool = new Tool(db, Map.of(), args.split(" ", -1));

        assertThat(tool.status()).isEqualTo(2);
        assertThat(tool.err()).contains(advice);
        assertThat(tool.out()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"no-such-program, 127", "./pom.xml, 126"})
    void aCommandThatCannotStartHasTheShellsStatusAndFreesTheLock(String command, int status) throws Exception {
        assertThat(run(Map.of(), "", command).status()).isEqualTo(status);
        assertThat(rival.list("*")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"TERM", "INT", "HUP", "USR2", "ALRM"})
    void aSignalReachesTheCommandWhichKeepsTheLockUntilItEnds(String signal) throws Exception {
        Tool tool =
                run("", "trap 'echo caught; read line; exit 7' " + signal + "; echo in; while :; do sleep 0.05; done");
        await().until(() -> tool.out().equals("in\n"));

        tool.signal(signal);
        await().until(() -> tool.out().contains("caught"));

        assertThat(rival.status("sales").isLocked()).isTrue();
        tool.type("\n");
        assertThat(tool.status()).isEqualTo(7);
        assertThat(rival.list("*")).isEmpty();
    }

    @Test
    void aSignalWhileWaitingWithdrawsTheClaim() throws Exception {
        rival.acquire(db.request("sales"));
        Tool tool = run("--timeout 10m", "echo ran");
        await().until(() -> !rival.status("sales").waiters().isEmpty());

        tool.signal("TERM");

        assertThat(tool.status()).isEqualTo(143);
        assertThat(rival.status("sales").waiters()).isEmpty();
        assertThat(tool.out()).isEmpty();
    }

    @Test
    void aLossIs76AndEndsTheCommandItsChildrenAndItsOrphansBeforeARivalEnters() throws Exception {
        FaultProxy proxy = db.proxy();
        Tool tool = run(
                Map.of("CLICKHOUSE_URL", proxy.url() + "/" + db.database),
                "--lease 10s",
                "sh",
                "-c",
                "trap '' TERM; sleep 100 & echo $!; (sleep 100 & echo $!); echo $$; wait");
        await().until(() -> tool.out().lines().count() == 3);
        List<String> pids = tool.out().lines().toList();
        assertThat(pids).allMatch(RunCommandTest::isRunning);

        proxy.cut();

        assertThat(rival.acquire(db.request("sales")).abandoned()).isTrue();
        assertThat(pids).noneMatch(RunCommandTest::isRunning);
        assertThat(tool.status()).isEqualTo(76);
        assertThat(tool.err()).contains("was lost");
    }

    private static boolean isRunning(String pid) {
        return ProcessHandle.of(Long.parseLong(pid)).filter(Tool::isRunning).isPresent();
    }

    @Test
    void aForceReleaseIs76EvenIfTheCommandEndsBeforeTheNextRenewal() throws Exception {
        Tool tool = run("", "echo in; read line");
        await().until(() -> tool.out().equals("in\n"));

        rival.forceRelease("sales");
        tool.type("\n");

        assertThat(tool.status()).isEqualTo(76);
    }

    @Test
    void aNameThatTheLocaleCannotReadIsRefusedRatherThanTakenForAnother() throws Exception {
        // Perl turns the escapes into bytes, whatever this JVM's own locale is.
        Tool tool = new Tool(db, Map.of("LC_ALL", "C"), "run", "caf%C3%A9", "--", "true");

        assertThat(tool.status()).isEqualTo(2);
        assertThat(tool.err()).contains("LC_ALL=C.UTF-8");
    }

    @Test
    void anArgumentThatIsNotUtf8IsNamedAndTheLocaleIsNotBlamed() throws Exception {
        Tool tool = new Tool(db, Map.of("LC_ALL", "C.UTF-8"), "run", "caf%E9", "--", "true");

        assertThat(tool.status()).isEqualTo(2);
        assertThat(tool.err()).contains("Argument 2 is not valid UTF-8").doesNotContain("LC_ALL");
    }

    @Test
    void processSubstitutionReachesTheCommand() throws Exception {
        String line = "exec \"$@\" <(echo rows) --from=<(echo more) /dev/fd/77";
        Tool tool = new Tool(
                db,
                Map.of(),
                command -> Stream.concat(Stream.of("bash", "-c", line, "bash"), command.stream())
                        .toList(),
                "run",
                "sales",
                "--",
                "sh",
                "-c",
                "cat $1 ${2#*=}; echo $3",
                "sh");

        assertThat(tool.result()).isEqualTo("rows\nmore\n/dev/fd/77\n");
    }
}
