package io.github.clickhouselock.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * A command and everything that it started. A process whose parent has ended is nobody's descendant, so on Linux it is
 * found by a variable that it inherited.
 */
final class ProcessFamily {
    private static final long POLL = TimeUnit.MILLISECONDS.toNanos(10);

    private final String variable;
    private final Set<ProcessHandle> members = new LinkedHashSet<>();

    /** {@code variable} is a name, an equals sign and a value. */
    ProcessFamily(ProcessHandle command, String variable) {
        this.variable = variable;
        members.add(command);
    }

    /** Asks them all to end, and kills those that outlast the grace. */
    void stop(Duration grace) {
        long deadline = System.nanoTime() + grace.toNanos();
        findMore();
        members.forEach(ProcessHandle::destroy);
        while (deadline - System.nanoTime() > 0 && members.stream().anyMatch(ProcessHandle::isAlive)) {
            LockSupport.parkNanos(POLL);
        }
        findMore();
        do {
            members.forEach(ProcessHandle::destroyForcibly);
        } while (findMore());
    }

    private boolean findMore() {
        return members.addAll(Stream.concat(
                        members.stream().filter(ProcessHandle::isAlive).flatMap(ProcessHandle::descendants),
                        ProcessHandle.allProcesses().filter(this::hasVariable))
                .toList());
    }

    private boolean hasVariable(ProcessHandle process) {
        try {
            return ("\0" + Files.readString(Path.of("/proc", Long.toString(process.pid()), "environ"), ISO_8859_1))
                    .contains("\0" + variable + "\0");
        } catch (IOException goneOrNotOurs) {
            return false;
        }
    }
}
