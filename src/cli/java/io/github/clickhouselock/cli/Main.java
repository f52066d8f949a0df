package io.github.clickhouselock.cli;

import java.util.Optional;
import picocli.CommandLine;

/** Starts the command, and turns what goes wrong into one line and an exit status. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "off");
        System.setProperty("org.slf4j.simpleLogger.log.io.github.clickhouselock", "warn");
        System.setProperty("org.slf4j.simpleLogger.showThreadName", "false");
        System.setProperty("org.slf4j.simpleLogger.showLogName", "false");
        System.exit(execute(args));
    }

    private static int execute(String[] args) {
        for (int i = 0; i < args.length; i++) {
            Optional<String> complaint = Encoding.complaint("Argument " + (i + 1), args[i]);
            if (complaint.isPresent()) {
                Terminal.say(complaint.get());
                return ExitStatus.USAGE;
            }
        }
        return new CommandLine(new Commands())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setParameterExceptionHandler((mistake, given) -> {
                    Terminal.say(mistake.getMessage() + ". See: "
                            + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help");
                    return ExitStatus.USAGE;
                })
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    int status = ExitStatus.of(failure).orElseThrow(() -> failure);
                    Terminal.say(naming(String.valueOf(failure.getMessage())));
                    return status;
                })
                .execute(args);
    }

    /** The library's errors name its Java methods. */
    private static String naming(String message) {
        return message.replace("withMode(SHARED)", "--shared")
                .replace("withPermits", "--permits")
                .replace("withLease", "--lease")
                .replace("withTimeout", "--timeout")
                .replace("the request's timeout", "--timeout")
                .replace("withHoldAtLeast", "--hold-at-least");
    }
}
