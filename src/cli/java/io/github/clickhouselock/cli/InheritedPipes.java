package io.github.clickhouselock.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Makes a shell's process substitution work. Java hands a command no descriptor above 2, but on Linux the command can open
 * this process's own.
 */
final class InheritedPipes {
    private static final Pattern DESCRIPTOR = Pattern.compile("(?<![\\w/.])/(?:dev|proc/self)/fd/([3-9]|[1-9]\\d+)\\b");

    private InheritedPipes() {}

    /** Call it before this process opens pipes of its own. */
    static List<String> reachableIn(List<String> command) {
        return command.stream().map(InheritedPipes::reachableIn).toList();
    }

    private static String reachableIn(String argument) {
        return DESCRIPTOR.matcher(argument).replaceAll(found -> {
            Path ours = Path.of("/proc", Long.toString(ProcessHandle.current().pid()), "fd", found.group(1));
            return isPipe(ours) ? ours.toString() : found.group();
        });
    }

    private static boolean isPipe(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString().startsWith("pipe:");
        } catch (IOException notOpen) {
            return false;
        }
    }
}
