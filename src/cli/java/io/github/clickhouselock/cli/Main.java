package io.github.clickhouselock.cli;

import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.internal.OptionException;
import io.github.clickhouselock.internal.Term;
import io.github.clickhouselock.internal.UrlPasswords;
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
                    Terminal.say(describe(mistake) + ". See: "
                            + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help");
                    return ExitStatus.USAGE;
                })
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    int status = ExitStatus.of(failure).orElseThrow(() -> failure);
                    Terminal.say(describe(failure, command));
                    return status;
                })
                .execute(args);
    }

    // The parser quotes the arguments that it does not understand, and a job's output is often kept.
    private static String describe(CommandLine.ParameterException mistake) {
        String message = String.valueOf(mistake.getMessage());
        return message.contains("'--password")
                ? "The password has no option, because other users can read a command line; set CLICKHOUSE_PASSWORD"
                : UrlPasswords.masked(message);
    }

    private static String describe(Exception failure, CommandLine command) {
        if (failure instanceof OptionException refused) {
            return refused.message(Term::onCommandLine);
        }
        return failure.getMessage()
                + (failure instanceof LockTimeoutException
                                && command.getCommandSpec().findOption("--timeout") != null
                        ? ", with --timeout"
                        : "");
    }
}
