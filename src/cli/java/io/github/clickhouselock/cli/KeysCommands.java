package io.github.clickhouselock.cli;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Durations;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.keys.StoredKeys;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** The commands that look at the finished keys of an idempotent repository, or mend them. */
@Command(
        name = "keys",
        description = "List, mark or forget the finished keys of an idempotent repository.",
        synopsisSubcommandLabel = "COMMAND")
@SuppressWarnings("NullAway.Init") // picocli fills in the fields
final class KeysCommands {
    private static final String NAME = "The repository's name: inbox for clickhouse-lock:inbox.";
    private static final String KEY = "The key, as keys list shows it.";

    @ParentCommand
    Commands parent;

    @Command(
            name = "list",
            description = "List the finished keys, in order.",
            footer = "%nExample: clickhouse-lock keys list inbox --prefix 2025-01")
    void list(
            @Parameters(paramLabel = "NAME", description = NAME) String name,
            @Option(
                            names = "--prefix",
                            paramLabel = "TEXT",
                            defaultValue = "",
                            description = "Only keys that start with this.")
                    String prefix,
            @Mixin Output output) {
        try (LockClient client = parent.options.server().build()) {
            output.rows(
                    client.finishedKeys(name)
                            .list(prefix)
                            .map(entry -> Output.row("key", entry.key(), "expires", output.time(entry.expiresAt()))),
                    Text.quote(name) + " has no such finished key");
        }
    }

    @Command(
            name = "mark",
            description = "Take a key's lock, and count the key as finished.",
            footer = "%nExample: clickhouse-lock keys mark inbox 2025-01.csv")
    void mark(
            @Parameters(paramLabel = "NAME", description = NAME) String name,
            @Parameters(paramLabel = "KEY", description = KEY) String key,
            @Option(
                            names = "--retention",
                            paramLabel = "TIME",
                            defaultValue = Defaults.RETENTION,
                            description = "How long to remember it; 30d by default.")
                    String retention,
            @Mixin ChangeOptions change,
            @Mixin Output output)
            throws InterruptedException {
        change(name, key, Limits.retention(Durations.parse("--retention", retention)), change, output);
    }

    @Command(
            name = "forget",
            description = "Take a key's lock, and let the key be started again.",
            footer = "%nExample: clickhouse-lock keys forget inbox 2025-01.csv")
    void forget(
            @Parameters(paramLabel = "NAME", description = NAME) String name,
            @Parameters(paramLabel = "KEY", description = KEY) String key,
            @Mixin ChangeOptions change,
            @Mixin Output output)
            throws InterruptedException {
        change(name, key, null, change, output);
    }

    /** A null retention forgets the key. */
    private void change(String name, String key, @Nullable Duration retention, ChangeOptions change, Output output)
            throws InterruptedException {
        String stored = StoredKeys.fitted(name, key);
        try (LockClient client = parent.options.server().build();
                Lease lease = change.take(client, LockRequest.of(name).withKey(stored))) {
            String before = client.internals()
                    .storedKeys()
                    .expiryOf(lease.name(), lease.token().orElseThrow())
                    .map(output::time)
                    .orElse(null);
            if (retention == null) {
                client.finishedKeys(name).forget(key);
            } else {
                client.finishedKeys(name).mark(key, retention);
            }
            output.ifJson(Output.row(
                    "key",
                    stored,
                    "finishedBefore",
                    before != null,
                    "expiresBefore",
                    before,
                    "finished",
                    retention != null));
            String was = before == null ? " was not finished" : " was finished until " + before;
            output.ifText("Key " + Text.quote(stored) + was
                    + (retention != null
                            ? ", and is now marked as finished"
                            : before != null ? ", and is now forgotten" : "; keys list shows the exact keys"));
        }
    }
}
