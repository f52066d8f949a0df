package io.github.clickhouselock.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What Linux knows about a process and Java does not. On other systems it is unknown. */
final class ProcFiles {
    private static final int STATE = 0;
    private static final int GROUP = 2;
    private static final int THREADS = 17;
    private static final int START_TIME = 19;

    private ProcFiles() {}

    /** False also for the {@code /proc} of another PID namespace, whose numbers mean other processes. */
    static boolean exist() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self"))
                    .toString()
                    .equals(Long.toString(ProcessHandle.current().pid()));
        } catch (IOException absent) {
            return false;
        }
    }

    /** Java counts a process as alive until it is reaped, which in a container may be never. */
    static boolean isRunning(ProcessHandle process) {
        return process.isAlive()
                && !(stat(process, STATE).equals("Z") && stat(process, THREADS).equals("1"));
    }

    /** True if unknown. */
    static boolean isInOurGroup(ProcessHandle process) {
        return stat(process, GROUP).equals(stat(ProcessHandle.current(), GROUP));
    }

    /** With the id, it tells a process from a later one that got the same id. Empty if unknown. */
    static String startTime(ProcessHandle process) {
        return stat(process, START_TIME);
    }

    /** Whether it started with this name, equals sign and value in its environment. False if unknown. */
    static boolean hasVariable(ProcessHandle process, String variable) {
        return ("\0" + read(process, "environ")).contains("\0" + variable + "\0");
    }

    /** False if unknown. */
    static boolean catches(ProcessHandle process, Signal signal) {
        return read(process, "status")
                .lines()
                .filter(line -> line.startsWith("SigCgt:"))
                .map(line -> Long.parseUnsignedLong(line.substring(line.length() - 16), 16))
                .anyMatch(mask -> (mask & (1L << (signal.number() - 1))) != 0);
    }

    // Fields are counted from after the program's name, which may itself hold spaces and brackets.
    private static String stat(ProcessHandle process, int field) {
        String line = read(process, "stat");
        String[] fields = line.substring(line.lastIndexOf(')') + 1).strip().split(" ", -1);
        return field < fields.length ? fields[field] : "";
    }

    private static String read(ProcessHandle process, String file) {
        try {
            return Files.readString(Path.of("/proc", Long.toString(process.pid()), file), ISO_8859_1);
        } catch (IOException goneOrNotOurs) {
            return "";
        }
    }
}
