package io.github.clickhouselock.load.client;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockException;
import io.github.clickhouselock.load.catalog.LedgerWrites;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.run.Body;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.Lookout;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.UnknownOutcome;
import io.github.clickhouselock.load.stage.BodyUploader;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.load.stage.Destination;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.Member;
import io.github.clickhouselock.load.stage.UploadSettings;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Begins the attempts at loads, on the server and the tables that they are for. Thread-safe. */
final class Attempts {
    private static final Logger LOG = LoggerFactory.getLogger(LoadAttempt.LOGGER);

    private final LockClient client;
    private final OwnServers servers;
    private final TargetResolver resolver;
    private final LoadWatch watch;
    private final Cleanup cleanup;

    interface Work<T> {
        T run(Begun begun) throws InterruptedException;
    }

    /** A target that has been looked at. */
    final class Begun {
        final Destination destination;
        final Lookout lookout;
        final Survey first;

        private Begun(Destination destination, Lookout lookout) {
            this.destination = destination;
            this.lookout = lookout;
            first = lookout.look();
        }

        LoadAttempt attempt(List<? extends Body> members, BiFunction<Destination, Load, Stager> stagers) {
            LoadOptions options = destination.options();
            return new LoadAttempt(
                    lookout,
                    new LoadAttempt.Terms(options.mode(), options.ignoreViews(), client.owner()),
                    members,
                    load -> stagers.apply(destination, load));
        }

        /** The same, for one whose bad rows are kept. */
        LoadAttempt load(List<? extends Body> members, BiFunction<Destination, Load, Stager> stagers) {
            return attempt(members, (same, load) -> {
                if (destination.options().maxBadRows() > 0) {
                    resolver.requireRejects(destination.store(), load.target());
                }
                return stagers.apply(destination, load);
            });
        }
    }

    Attempts(LockClient client, OwnServers servers, TargetResolver resolver, LoadWatch watch, Cleanup cleanup) {
        this.cleanup = cleanup;
        this.client = client;
        this.servers = servers;
        this.resolver = resolver;
        this.watch = watch;
    }

    /** Returns each body's tally, or nothing if they were skipped. A rejection has a whole sentence, and is in the ledger. */
    List<Tally> load(LoadOptions options, List<Member> members, @Nullable Lease held) throws InterruptedException {
        return run(options, Body.idsOf(members), held, begun -> {
            LoadAttempt attempt =
                    begun.load(members, (destination, load) -> new BodyUploader(destination, load, members));
            try {
                return attempt.run(begun.first)
                        ? members.stream()
                                .map(member -> member.tally().orElseThrow())
                                .toList()
                        : List.of();
            } catch (BadData bad) {
                Load load = attempt.load(begun.first);
                throw reject(
                        begun.destination.store().catalog(),
                        bad.id().map(load::withId).orElse(load),
                        bad.reason());
            }
        });
    }

    List<String> check(LoadOptions options, Member member) throws InterruptedException {
        return run(options, member.ids(), null, begun -> {
            try {
                return begun.attempt(
                                List.of(member),
                                (destination, load) -> new BodyUploader(destination, load, List.of(member)))
                        .check(begun.first);
            } catch (BadData bad) {
                return List.of(bad.reason());
            }
        });
    }

    <T> T run(LoadOptions options, List<String> ids, @Nullable Lease held, Work<T> work) throws InterruptedException {
        Begun begun;
        try {
            begun = begin(options, ids, held);
        } catch (StoreException e) {
            finishOtherShards(target(options));
            throw e;
        }
        try {
            return work.run(begun);
        } catch (UnknownOutcome unknown) {
            throw unknown.asFailure();
        } finally {
            watch.unfinished(target(options), begun.lookout.unfinished());
        }
    }

    /** A shard that is down keeps new loads out, but must not hold up the other shards of one that a dead node has committed. */
    private void finishOtherShards(TableName target) throws InterruptedException {
        try {
            if (resolver.wasSharded(target)) {
                cleanup.run(TargetNames.lockName(target, servers.lockTable().database()));
            }
        } catch (StoreException | LockException e) {
            LOG.debug("Could not finish the earlier loads into {}", target, e);
        }
    }

    TableName target(LoadOptions options) {
        return TargetNames.parse(options.table(), servers.lockTable().database());
    }

    private ClientLocks locks(LoadOptions options, @Nullable Lease held) {
        return new ClientLocks(client, servers.lockTable().database(), options.timeout(), options.lease(), held);
    }

    /** As it was last seen. */
    Destination destination(LoadOptions options, @Nullable Lease held) throws InterruptedException {
        TableName target = target(options);
        CatalogStore store = resolver.of(target, options, locks(options, held));
        Destination destination = resolver.destination(store, resolver.graph(store, target, options), options);
        UploadSettings.requireKnown(
                options.settings().keySet(),
                store.catalog().server().abilities().settings().keySet());
        if (!options.strict()) {
            options.requireNoRules("strict=false");
        }
        return destination;
    }

    private Begun begin(LoadOptions options, List<String> ids, @Nullable Lease held) throws InterruptedException {
        TableName target = target(options);
        for (boolean isAfresh : List.of(false, true)) {
            Destination destination = destination(options, held);
            try {
                return new Begun(
                        destination,
                        new Lookout(
                                destination.store(),
                                locks(options, held),
                                destination.graph().target(),
                                ids));
            } catch (Lookout.StaleTarget stale) {
                LOG.debug("Table {} has changed{}", target, isAfresh ? " again" : "");
                resolver.forget(target);
            }
        }
        throw LoadAttempt.altered(target);
    }

    private static BadData reject(LoadCatalog catalog, Load load, String reason) {
        try {
            catalog.server().execute(new LedgerWrites(catalog, load.target()).rejected(load, reason));
        } catch (StoreException e) {
            LOG.warn("Could not put the rejection of the {} into the ledger: {}", load.describe(), e.getMessage());
        }
        return new BadData("The " + load.describe() + " was rejected: " + reason);
    }
}
