package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.Settlement;
import io.github.clickhouselock.load.model.Position;
import io.github.clickhouselock.load.model.TopicPartition;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** The commands that look at the ledger of loads, or mend it. */
@Command(name = "loads", description = "List, forget or settle a table's loads.", synopsisSubcommandLabel = "COMMAND")
@SuppressWarnings("NullAway.Init") // picocli fills in the fields
final class LoadsCommands {
    private static final String TABLE = "The table, as events or db.events.";
    private static final String ID = "The load's id, as loads list shows it.";

    @ParentCommand
    Commands parent;

    /** Exactly one of these is given. */
    static final class Answer {
        @Option(names = "--publish", description = "The kept rows are not in the table: put them in.")
        boolean publish;

        @Option(
                names = "--already-loaded",
                description = "They are in the table: drop them, and count the load as done.")
        boolean alreadyLoaded;

        @Option(names = "--discard", description = "Drop them, and let the id be loaded again.")
        boolean discard;
    }

    @Command(
            name = "list",
            description =
                    "List a table's unfinished loads, and then its ledger by id. With no table, show how each stands.",
            footer = "%nExample: clickhouse-lock loads list events --prefix 2025-01")
    void list(
            @Parameters(paramLabel = "TABLE", arity = "0..1", description = TABLE) @Nullable String table,
            @Option(
                            names = "--prefix",
                            paramLabel = "TEXT",
                            defaultValue = "",
                            description = "Only ids that start with this.")
                    String prefix,
            @Mixin Output output) {
        try (LockClient client = parent.options.server().build();
                Loader loader = new Loader(client)) {
            if (table == null) {
                if (!prefix.isEmpty()) {
                    throw new IllegalArgumentException("--prefix selects the loads of one table; name it");
                }
                output.rows(loader.feeds().tables().stream().map(output::fields), "The ledger has no load");
                return;
            }
            output.rows(
                    loader.list(table, prefix).map(output::fields),
                    "The ledger has no such load into " + Text.quote(table));
            String name = loader.feeds().qualified(table);
            loader.feeds().tables().stream()
                    .filter(each -> each.table().equals(name) && each.failedLast())
                    .forEach(each -> Terminal.say("Its last attempt failed at "
                            + output.time(requireNonNull(each.lastFailure())) + ": " + each.failure()));
        }
    }

    @Command(
            name = "positions",
            description = "Show up to which offset a table has each partition of its Kafka topics.",
            footer = "%nExample: clickhouse-lock loads positions events")
    void positions(@Parameters(paramLabel = "TABLE", description = TABLE) String table, @Mixin Output output) {
        try (LockClient client = parent.options.server().build();
                Loader loader = new Loader(client)) {
            output.rows(
                    loader.list(table, TopicPartition.PREFIX)
                            .filter(load -> load.outcome() == LoadRecord.Outcome.LOADED)
                            .map(load -> Output.row(
                                    "topic", TopicPartition.ofId(load.id()).topic(),
                                    "partition", TopicPartition.ofId(load.id()).number(),
                                    "offset", Position.parse(load.digest()).last(),
                                    "rows", load.rows(),
                                    "owner", load.owner(),
                                    "loaded", output.time(requireNonNull(load.endedAt())))),
                    "The ledger has no position for " + Text.quote(table));
        }
    }

    @Command(
            name = "forget",
            description = "Let an id be loaded again. Its rows stay in the table.",
            footer = "%nExample: clickhouse-lock loads forget events 2025-01-31.csv")
    void forget(
            @Parameters(paramLabel = "TABLE", description = TABLE) String table,
            @Parameters(paramLabel = "ID", arity = "0..1", description = ID) @Nullable String id,
            @Option(names = "--all", description = "Every load of the table.") boolean all,
            @Option(names = "--prefix", paramLabel = "TEXT", description = "Every id that starts with this.") @Nullable
                    String prefix,
            @Option(names = "--topic", description = "The positions of this Kafka topic.") @Nullable String topic,
            @Option(names = "--partition", description = "With --topic, only this one.") @Nullable Integer partition,
            @Mixin Output output)
            throws InterruptedException {
        if (Stream.of(id != null, all, prefix != null, topic != null)
                                .filter(given -> given)
                                .count()
                        != 1
                || "".equals(prefix)
                || (partition != null && topic == null)) {
            throw new IllegalArgumentException("Say what to forget: an id, --prefix with some text, --topic, or --all");
        }
        if (topic != null) {
            forget(
                    table,
                    partition == null ? null : new TopicPartition(topic, partition).id(),
                    TopicPartition.prefixOf(topic),
                    output);
        } else {
            forget(table, id, requireNonNullElse(prefix, ""), output);
        }
    }

    /** The id if there is one, and otherwise each with the prefix. */
    private void forget(String table, @Nullable String id, String prefix, Output output) throws InterruptedException {
        try (LockClient client = parent.options.server().build();
                Loader loader = new Loader(client)) {
            List<String> views = loader.viewsOf(table);
            long count = id == null ? loader.forgetAll(table, prefix) : loader.forget(table, id) ? 1 : 0;
            output.ifJson(Output.row("forgotten", count > 0, "count", count, "views", views));
            if (count == 0) {
                output.ifText(id == null ? "The ledger has no such load" : Text.quote(id) + " was not loaded");
                return;
            }
            output.ifText((id == null
                            ? "Forgot " + count + " load(s). Their"
                            : Text.quote(id) + " was loaded, and is forgotten. Its")
                    + " rows were not removed from the table"
                    + (views.isEmpty()
                            ? ""
                            : ", nor from " + String.join(", ", views)
                                    + ". Take them out of each before you append again"));
        }
    }

    @Command(
            name = "settle",
            description = "Decide on a load that is in doubt.",
            footer = "%nExample: clickhouse-lock loads settle events 2025-01-31.csv --publish")
    void settle(
            @Parameters(paramLabel = "TABLE", description = TABLE) String table,
            @Parameters(paramLabel = "ID", description = ID) String id,
            @ArgGroup(multiplicity = "1") Answer answer,
            @Option(names = "--part", paramLabel = "NAME", description = "Only this one of the undecided parts.")
                    @Nullable
                    String part,
            @Mixin Output output)
            throws InterruptedException {
        Settlement settlement = answer.publish
                ? Settlement.PUBLISH
                : answer.alreadyLoaded ? Settlement.ALREADY_LOADED : Settlement.DISCARD;
        try (LockClient client = parent.options.server().build();
                Loader loader = new Loader(client)) {
            boolean wasInDoubt =
                    part == null ? loader.settle(table, id, settlement) : loader.settle(table, id, part, settlement);
            output.ifJson(Map.of("settled", wasInDoubt));
            output.ifText(Text.quote(id)
                    + (wasInDoubt
                            ? (part == null ? " is settled" : " has its part " + Text.quote(part) + " settled")
                            : " is not in doubt"));
        }
    }
}
