package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a job's processes when the tool is signalled, suspended or killed. */
@Slow
class WholeJobTest {
    private static final String CTRL_C = "\u0003";

    /** Four processes that ignore TERM: a child, an orphan, a child with no environment, and the command. */
    private static final String STUBBORN_FAMILY =
            "trap '' TERM; sleep 100 & echo $!; (sleep 100 & echo $!); env -i sleep 100 & echo $!; echo $$; wait";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @TempDir
    Path folder;

    private final LockClient rival = db.client("rival");

    private Tool run(String lease, String script) throws IOException {
        return new Tool(db, Map.of(), "run", "sales", "--lease", lease, "--", "sh", "-c", script);
    }

    private Tool runInTerminal(String... command) throws IOException {
        return new Tool(db, Map.of(), Tool::inTerminal, "run", "sales", "--", command[0], command[1], command[2]);
    }

    /** The processes whose ids the job prints first. */
    private List<ProcessHandle> printedBy(Tool tool, int count) throws IOException {
        List<ProcessHandle> processes = tool.awaitLines(count).stream()
                .map(pid -> ProcessHandle.of(Long.parseLong(pid)).orElseThrow())
                .toList();
        db.closing(() -> processes.forEach(ProcessHandle::destroyForcibly));
        return processes;
    }

    /** A worker that answers the signal by working on until {@link #letTheWorkerEnd}. */
    private String workerThatOutlasts(String signal) {
        return "perl -e '$| = 1; $SIG{" + signal + "} = sub { print qq(caught\\n) }; print qq($$\\n);"
                + " select undef, undef, undef, 0.02 until -e q(" + folder.resolve("end") + ")'";
    }

    private void letTheWorkerEnd() throws IOException {
        Files.createFile(folder.resolve("end"));
    }

    @Test
    void termEndsWhatTheShellLeavesBeforeTheLockIsReleased() throws Exception {
        Tool tool = run("5m", "(sleep 100 & echo $!); env -i sh -c 'echo $$; exec sleep 100'; echo end");
        List<ProcessHandle> workers = printedBy(tool, 2);

        tool.signal("TERM");

        assertThat(rival.acquire(db.request("sales")).abandoned()).isFalse();
        assertThat(workers).noneMatch(Tool::isRunning);
        assertThat(tool.status()).isEqualTo(143);
    }

    @Test
    void theLockIsHeldWhileAWorkerOutlastsTheSignalledCommand() throws Exception {
        Tool tool = run("5m", "trap 'exit 0' TERM; " + workerThatOutlasts("TERM") + " & wait");
        ProcessHandle worker = printedBy(tool, 1).get(0);

        tool.signal("TERM");
        await().until(() -> tool.err().contains("The lock is held until these processes of it have: " + worker.pid()));

        assertThat(rival.status("sales").isLocked()).isTrue();
        letTheWorkerEnd();
        assertThat(tool.result()).isEqualTo(worker.pid() + "\ncaught\n");
        assertThat(rival.list("*")).isEmpty();
    }

    @Test
    void aCommandThatIsKilledDirectlyLeavesNoWorkerBehind() throws Exception {
        Tool tool = run("5m", "echo $$; sleep 100 & echo $!; wait");
        List<ProcessHandle> job = printedBy(tool, 2);

        job.get(0).destroyForcibly();

        assertThat(tool.status()).isEqualTo(137);
        assertThat(job).noneMatch(Tool::isRunning);
    }

    @Test
    void aNormalEndLeavesABackgroundProcessAloneAndNothingOfTheTools() throws Exception {
        Tool tool = run("5m", "sleep 100 & echo $!; read line");
        ProcessHandle background = printedBy(tool, 1).get(0);
        List<ProcessHandle> all = tool.descendants();

        tool.type("\n");

        assertThat(tool.status()).isZero();
        assertThat(rival.list("*")).isEmpty();
        await().untilAsserted(() -> assertThat(all).filteredOn(Tool::isRunning).containsExactly(background));
    }

    @Test
    void quitNeitherEndsTheJobNorWritesIntoItsOutput() throws Exception {
        Tool tool =
                run("5m", "trap 'echo HUP' HUP; trap 'echo USR1; exit' USR1; echo in; while :; do sleep 0.05; done");
        tool.awaitLines(1);
        // A signal that is passed on shows that the tool, too, is past the command's start.
        tool.signal("HUP");
        tool.awaitLines(2);

        tool.signal("QUIT");
        tool.signal("USR1");
        tool.status();

        assertThat(tool.out()).isEqualTo("in\nHUP\nUSR1\n");
        assertThat(tool.err()).isEmpty();
    }

    @Test
    void whenTheToolIsKilledTheJobEndsBeforeARivalEnters() throws Exception {
        Tool tool = run("3s", STUBBORN_FAMILY);
        List<ProcessHandle> job = printedBy(tool, 4);
        List<ProcessHandle> all = tool.descendants();

        tool.signal("KILL");

        assertThat(rival.acquire(db.request("sales")).abandoned()).isTrue();
        assertThat(job).noneMatch(Tool::isRunning);
        await().untilAsserted(() -> assertThat(all).noneMatch(Tool::isRunning));
    }

    @Test
    void whenTheToolIsKilledTheJobGetsTermAtOnce() throws Exception {
        Tool tool = run("5m", workerThatOutlasts("TERM"));
        printedBy(tool, 1);

        tool.signal("KILL");

        await().until(() -> tool.out().endsWith("caught\n"));
        letTheWorkerEnd();
    }

    @Test
    void whenTheToolIsSuspendedTheJobEndsBeforeARivalEnters() throws Exception {
        Tool tool = run("5s", STUBBORN_FAMILY);
        List<ProcessHandle> job = printedBy(tool, 4);

        tool.signal("STOP");

        assertThat(rival.acquire(db.request("sales")).abandoned()).isTrue();
        assertThat(job).noneMatch(Tool::isRunning);
        tool.signal("CONT");
        assertThat(tool.status()).isEqualTo(76);
    }

    @ParameterizedTest
    @ValueSource(strings = {"KILL", "STOP"})
    void aCommandThatClearsItsEnvironmentIsEndedToo(String signal) throws Exception {
        Tool tool = run("4s", "exec env -i " + workerThatOutlasts("HUP"));
        ProcessHandle command = printedBy(tool, 1).get(0);
        // A signal that is passed on shows that the tool has noted the command.
        tool.signal("HUP");
        tool.awaitLines(2);

        tool.signal(signal);

        rival.acquire(db.request("sales"));
        assertThat(Tool.isRunning(command)).isFalse();
    }

    @Test
    void aJobOutlivesItsLeaseWhileTheToolRenews() throws Exception {
        assertThat(run("3s", "sleep 4; echo end").result()).isEqualTo("end\n");
    }

    @Test
    void ctrlCReachesTheCommandOnceAndItCanReadTheTerminal() throws Exception {
        // The tool passes USR1 on after any INT that it would pass on, so the count is then final.
        Tool tool = runInTerminal("perl", "-e", """
                $| = 1; $SIG{INT} = sub { $ints++ }; $SIG{USR1} = sub { $done = 1 };
                print "name?\\n"; open TTY, '/dev/tty'; print 'hello ' . <TTY>;
                sub nap { select undef, undef, undef, shift }
                nap 0.01 until $ints; nap 0.3; kill USR1 => getppid; nap 0.01 until $done;
                print "interrupts: $ints\\n"
                """);
        tool.awaitLines(1);
        tool.type("Ada\n");
        await().until(() -> tool.out().contains("hello Ada"));

        tool.type(CTRL_C);

        assertThat(tool.result()).contains("interrupts: 1\r\n");
    }

    @Test
    void ctrlCReachesACommandInAProcessGroupOfItsOwn() throws Exception {
        Tool tool =
                runInTerminal("perl", "-e", "$| = 1; setpgrp; $SIG{INT} = sub { exit 7 }; print qq(in\\n); sleep 100");
        tool.awaitLines(1);

        tool.type(CTRL_C);

        assertThat(tool.status()).isEqualTo(7);
    }

    @Test
    void afterCtrlCAWorkerMayFinishItsCleanUpUnderTheLock() throws Exception {
        Tool tool = runInTerminal("sh", "-c", "trap 'exit 0' INT; " + workerThatOutlasts("INT") + " & wait");
        ProcessHandle worker = printedBy(tool, 1).get(0);

        tool.type(CTRL_C);
        await().until(() -> tool.out().contains("The lock is held until"));

        assertThat(worker).matches(Tool::isRunning);
        assertThat(rival.status("sales").isLocked()).isTrue();
        letTheWorkerEnd();
        assertThat(tool.result()).containsOnlyOnce("caught");
    }
}
