package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.internal.Durations;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.migration.Migration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;

/** The commands that look at locks or mend them. */
@Command(
        name = "clickhouse-lock",
        description = "Takes, shows and breaks locks that are kept in ClickHouse, and loads files exactly once.",
        subcommands = {RunCommand.class, LoadCommand.class, LoadsCommands.class, StateCommands.class, KeysCommands.class
        },
        synopsisSubcommandLabel = "COMMAND")
final class Commands {
    private static final String SCOPE = "A name, which also covers NAME:<key>, or * for every lock (the default).";

    @Mixin
    ClientOptions options = new ClientOptions();

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Command(name = "list", description = "List holders, waiters and stale claims.")
    void list(
            @Parameters(paramLabel = "NAME", defaultValue = "*", description = SCOPE) String name,
            @Mixin Output output) {
        output.claims(ask(client -> client.list(name)), "No lock is held or awaited");
    }

    @Command(
            name = "status",
            description = "Show who holds one lock and who waits for it, its stored state, and its table's last load.",
            footer = "%nExample: clickhouse-lock status orders")
    void status(
            @Parameters(paramLabel = "NAME", description = "The lock's full name.") String name, @Mixin Output output) {
        try (LockClient client = options.server().build()) {
            LockStatus status = client.status(name);
            output.status(
                    status,
                    ifKnown(() -> client.internals().storedStates().of(name)),
                    ifKnown(() -> lastLoad(client, name)));
        }
    }

    /** The protocol may not have it, the user may not read it, and the lock's name may not be a table's. */
    private static <T> @Nullable T ifKnown(Supplier<Optional<T>> look) {
        try {
            return look.get().orElse(null);
        } catch (UnsupportedOperationException | IllegalArgumentException | LockStoreException e) {
            if (e instanceof LockStoreException failure && failure.isRetryable()) {
                throw e;
            }
            return null;
        }
    }

    private static Optional<LoadRecord> lastLoad(LockClient client, String table) {
        try (Loader loader = new Loader(client)) {
            return table.equals("*")
                    ? Optional.empty()
                    : loader.latest(table, 1).stream().findFirst();
        }
    }

    @Command(name = "history", description = "List finished holds and failed waits, oldest first.")
    void history(
            @Parameters(paramLabel = "NAME", defaultValue = "*", description = SCOPE) String name,
            @Option(
                            names = "--since",
                            paramLabel = "WHEN",
                            defaultValue = "7d",
                            description = "A duration, or a time such as 2025-01-31T00:00Z; 7d by default.")
                    String since,
            @Mixin Output output) {
        Instant from = instant(since);
        output.history(ask(client -> client.history(name, from)));
    }

    @Command(name = "force-release", description = "Break a lock. A live holder runs on until its next renewal.")
    void forceRelease(
            @Parameters(paramLabel = "NAME", description = "The lock's full name.") String name, @Mixin Output output) {
        output.claims(
                ask(client -> client.forceRelease(name)),
                "Nobody holds " + Text.quote(name) + "; list shows the full names");
    }

    @Command(
            name = "cleanup",
            description = "Report each stale claim once, and finish or drop the loads of dead nodes.")
    void cleanup(
            @Parameters(paramLabel = "NAME", defaultValue = "*", description = SCOPE) String name, @Mixin Output output)
            throws InterruptedException {
        try (LockClient client = options.server().build()) {
            output.claims(client.cleanup(name), "No claim is stale");
            if (Loader.canUse(client)) {
                try (Loader loader = new Loader(client)) {
                    loader.cleanup(name);
                }
            }
        }
    }

    @Command(name = "check", description = "Check the server, the credentials, the grants and the lock table.")
    void check(@Mixin Output output) {
        try (LockClient client = options.server().build()) {
            client.check();
        }
        output.ok();
    }

    @Command(name = "ddl", description = "Print the statements that create the tables, without asking a server.")
    void ddl(@Mixin Output output) {
        output.statements(options.builder().ddl());
    }

    @Command(
            name = "migrate",
            description =
                    "Move stored state, finished keys and the ledger of loads to a new lock table, and close the old one. It can be run again after a crash.",
            footer = "%nExample: clickhouse-lock migrate --to-table cluster_lock --to-protocol keeper")
    void migrate(
            @Option(
                            names = "--to-table",
                            paramLabel = "TABLE",
                            required = true,
                            description = "The new lock table, in the same database.")
                    String table,
            @Option(names = "--to-protocol", paramLabel = "PROTOCOL", required = true, description = "queue or keeper.")
                    String protocol,
            @Mixin Output output) {
        Protocol chosen = requireNonNull(ClientOptions.protocol(protocol.strip()));
        Migration.Result result = ask(client -> Migration.run(client, table.strip(), chosen));
        output.ifJson(result);
        output.ifText((result.wasDone()
                        ? "An earlier run has moved everything"
                        : "Moved " + result.states() + " states, " + result.keys() + " finished keys and "
                                + result.loads() + " loads")
                + ". Set the table to " + Text.quote(table.strip()) + " and the protocol to " + protocol.strip()
                + " on every node");
    }

    <T> T ask(Function<LockClient, T> question) {
        try (LockClient client = options.server().build()) {
            return question.apply(client);
        }
    }

    private static Instant instant(String since) {
        if (!since.strip().matches("\\d{4}-.*")) {
            return Instant.now().minus(Durations.parse("--since", since).abs());
        }
        try {
            return OffsetDateTime.parse(since.strip()).toInstant();
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "--since " + Text.quote(since) + " needs a time and its zone, as in 2025-01-31T00:00Z", e);
        }
    }
}
