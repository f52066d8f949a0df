package io.github.clickhouselock.cli;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** The commands that look at stored state, such as a watermark, or mend it. */
@Command(
        name = "state",
        description = "List, read, set or clear the text stored with locks.",
        synopsisSubcommandLabel = "COMMAND")
@SuppressWarnings("NullAway.Init") // picocli fills in the fields
final class StateCommands {
    private static final String NAME = "The lock's full name.";

    @ParentCommand
    Commands parent;

    @Command(
            name = "list",
            description = "List the locks that have stored state.",
            footer = "%nExample: clickhouse-lock state list orders")
    void list(
            @Parameters(paramLabel = "NAME", defaultValue = "", description = "Only names that start with this.")
                    String prefix,
            @Mixin Output output) {
        try (LockClient client = parent.options.server().build()) {
            output.rows(
                    client.internals()
                            .storedStates()
                            .list(prefix.equals("*") ? "" : prefix)
                            .map(stored -> Output.row("name", stored.getKey(), "state", stored.getValue())),
                    "No such lock has stored state");
        }
    }

    @Command(
            name = "get",
            description = "Print one lock's state, or nothing if it has none.",
            footer = "%nExample: clickhouse-lock state get orders")
    void get(@Parameters(paramLabel = "NAME", description = NAME) String name, @Mixin Output output) {
        String state = parent.ask(client -> client.internals().storedStates().of(Limits.name(name)))
                .orElse(null);
        output.ifJson(Output.row("name", name, "state", state));
        if (state != null && !output.json) {
            Terminal.printValue(state);
        }
    }

    @Command(
            name = "set",
            description = "Take the lock, and store this text with it.",
            footer = "%nExample: clickhouse-lock state set orders 2025-01-01")
    void set(
            @Parameters(paramLabel = "NAME", description = NAME) String name,
            @Parameters(paramLabel = "VALUE", description = "Up to 64 KiB of text.") String value,
            @Mixin ChangeOptions change,
            @Mixin Output output)
            throws InterruptedException {
        replace(name, value, change, output);
    }

    @Command(
            name = "clear",
            description = "Take the lock, and remove its state.",
            footer = "%nExample: clickhouse-lock state clear orders")
    void clear(
            @Parameters(paramLabel = "NAME", description = NAME) String name,
            @Mixin ChangeOptions change,
            @Mixin Output output)
            throws InterruptedException {
        replace(name, null, change, output);
    }

    private void replace(String name, @Nullable String state, ChangeOptions change, Output output)
            throws InterruptedException {
        try (LockClient client = parent.options.server().build();
                Lease lease = change.take(client, LockRequest.of(name))) {
            String before = lease.readState();
            lease.writeState(state);
            output.ifJson(Output.row("name", name, "before", before, "state", state));
            output.ifText(
                    "The state of " + Text.quote(name) + " was " + shown(before) + ", and is now " + shown(state));
        }
    }

    private static String shown(@Nullable String state) {
        return state == null ? "absent" : Text.quote(state);
    }
}
