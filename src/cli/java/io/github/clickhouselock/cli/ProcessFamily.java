package io.github.clickhouselock.cli;

import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A command and everything that it started. A process whose parent has ended is nobody's descendant, so it is
 * remembered from an earlier look or, on Linux, found by a variable that it inherited.
 */
final class ProcessFamily {
    private static final long POLL = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long KILL_PATIENCE = TimeUnit.SECONDS.toNanos(10);

    private final String mark;
    private final Set<ProcessHandle> members = new LinkedHashSet<>();

    /** {@code mark} is a variable's name, an equals sign and a value. */
    ProcessFamily(ProcessHandle command, String mark) {
        this.mark = mark;
        members.add(command);
    }

    /** The members seen so far and their descendants. It is cheap, because it reads no environment. */
    List<ProcessHandle> known() {
        members.removeIf(member -> !ProcFiles.isRunning(member));
        members.addAll(members.stream()
                .filter(member -> member.parent().filter(members::contains).isEmpty())
                .flatMap(ProcessHandle::descendants)
                .filter(ProcFiles::isRunning)
                .toList());
        return List.copyOf(members);
    }

    /** Every member that still runs. */
    List<ProcessHandle> running() {
        List<ProcessHandle> found = search();
        if (!found.isEmpty()) {
            return found;
        }
        // One search can miss a process that is just starting another program, or forking and ending.
        LockSupport.parkNanos(POLL);
        return search();
    }

    /** Asks them all to end, and kills those that outlast the grace. Returns those that even that did not end. */
    List<ProcessHandle> stop(Duration grace) {
        long deadline = System.nanoTime() + grace.toNanos();
        running().forEach(ProcessHandle::destroy);
        while (deadline - System.nanoTime() > 0 && !running().isEmpty()) {
            LockSupport.parkNanos(POLL);
        }
        List<ProcessHandle> left = running();
        while (!left.isEmpty() && System.nanoTime() - deadline < KILL_PATIENCE) {
            left.forEach(ProcessHandle::destroyForcibly);
            LockSupport.parkNanos(POLL);
            left = running();
        }
        return left;
    }

    private List<ProcessHandle> search() {
        ProcessHandle.allProcesses()
                .filter(process -> ProcFiles.exist() && ProcFiles.hasVariable(process, mark))
                .forEach(members::add);
        return known();
    }
}
