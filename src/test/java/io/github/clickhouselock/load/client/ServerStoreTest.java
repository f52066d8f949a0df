package io.github.clickhouselock.load.client;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.stage.BodyUploader;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.Member;
import io.github.clickhouselock.load.stage.Source;
import io.github.clickhouselock.simulation.loads.LoadStoreContract;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warehouse;
import io.github.clickhouselock.wiring.OwnServers;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The contract that the simulation's model passes too, on a real server. */
class ServerStoreTest extends LoadStoreContract {
    @RegisterExtension
    final Fixture db = fixture();

    private final Warehouse tables = new Warehouse(db);
    private final LockClient client = db.client("a");
    private final TableName events = new TableName(db.database, tables.name("events"));
    private final OwnServers servers = db.closing(client.internals().ownServers("test"));
    private final TargetResolver resolver = new TargetResolver(servers, new Placements(client, servers));
    private final ClientLocks locks =
            new ClientLocks(client, db.database, Duration.ofSeconds(20), Duration.ofMinutes(1), null);
    private CatalogStore store;

    Fixture fixture() {
        return new Fixture(Protocol.QUEUE);
    }

    String engine(String family) {
        return family;
    }

    private LoadOptions options(Mode mode) {
        // A block, and so a part, for each row.
        Map<String, String> settings = Stream.of(
                        "max_block_size",
                        "max_insert_block_size",
                        "min_insert_block_size_rows",
                        "min_insert_block_size_bytes")
                .collect(Collectors.toMap(name -> name, name -> "1"));
        return new LoadOptions(
                events.table(),
                "file",
                mode,
                null,
                null,
                Map.of(),
                0,
                false,
                true,
                settings,
                locks.timeout(),
                locks.lease(),
                bytes -> {});
    }

    @BeforeEach
    void createTheTables() throws InterruptedException {
        tables.with(
                "CREATE TABLE {t}events (p String) ENGINE = " + engine("MergeTree")
                        + " PARTITION BY p ORDER BY p SETTINGS old_parts_lifetime = 480",
                "CREATE TABLE {t}total (k UInt8, c UInt64) ENGINE = " + engine("SummingMergeTree")
                        + " ORDER BY k SETTINGS old_parts_lifetime = 480",
                "CREATE MATERIALIZED VIEW {t}counts TO {t}total AS SELECT 1 AS k, count() AS c FROM {t}events");
        store = resolver.of(events, options(Mode.APPEND), locks);
    }

    @Override
    protected LoadStore store() {
        return store;
    }

    @Override
    protected TableRef target() {
        return store.table(events, "").orElseThrow();
    }

    @Override
    protected TableLock lock() throws InterruptedException {
        return locks.lock(events);
    }

    @Override
    protected void forceRelease() {
        client.forceRelease(events.table());
    }

    @Override
    protected Stager stager(Mode mode, List<String> partitions) {
        LoadOptions options = options(mode);
        String query = "SELECT " + partitions.stream().map(Sql::literal).toList() + "[number + 1] AS p FROM numbers("
                + partitions.size() + ")";
        Source rows = new Source(InputStream::nullInputStream, "", null, query, true, -1, null);
        return new BodyUploader(
                resolver.destination(store, resolver.graph(store, events, options), options),
                new Load(events, "file", mode, "a", 0),
                List.of(new Member(options, rows)));
    }

    @Override
    protected void insert(String partition) {
        tables.sql("INSERT INTO {t}events VALUES ('" + partition + "')");
    }

    @Override
    protected void merge() {
        tables.sql("OPTIMIZE TABLE {t}events FINAL");
    }
}
