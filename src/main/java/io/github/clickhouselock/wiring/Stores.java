package io.github.clickhouselock.wiring;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.classic.ClassicSchema;
import io.github.clickhouselock.store.classic.ClassicStore;
import io.github.clickhouselock.store.fence.FencingStore;
import io.github.clickhouselock.store.history.JdbcHistory;
import io.github.clickhouselock.store.history.LoadsTable;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.keeper.JdbcKeeperTable;
import io.github.clickhouselock.store.keeper.KeeperKeys;
import io.github.clickhouselock.store.keeper.KeeperSchema;
import io.github.clickhouselock.store.keeper.KeeperStates;
import io.github.clickhouselock.store.keeper.KeeperStore;
import io.github.clickhouselock.store.memory.MemoryDatabase;
import io.github.clickhouselock.store.queue.JdbcQueueTable;
import io.github.clickhouselock.store.queue.QueueKeys;
import io.github.clickhouselock.store.queue.QueueSchema;
import io.github.clickhouselock.store.queue.QueueStates;
import io.github.clickhouselock.store.queue.QueueStore;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.Table;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One protocol's tables. State and keys are null where it cannot have them. */
record Stores(
        LockStore locks,
        @Nullable StateStore states,
        @Nullable Supplier<CompletableFuture<KeyStore>> keys) {
    static final List<Schema> LOCK_SCHEMAS = List.of(new QueueSchema(), new KeeperSchema(), new ClassicSchema());

    /** It runs {@code queue} whatever the protocol, and lacks what that protocol lacks. */
    static Stores inMemory(StoreKind protocol, Loop loop, MemoryDatabase memory, String clientId, String owner) {
        LockStore locks = new QueueStore(loop, memory.locks(), clientId, owner);
        return protocol.capabilities().limitation() == null
                ? new Stores(locks, memory.states(), known(memory.keys()))
                : new Stores(locks, null, null);
    }

    private static Supplier<CompletableFuture<KeyStore>> known(KeyStore keys) {
        return () -> completedFuture(keys);
    }

    static List<String> ddl(StoreKind protocol, String database, String table) {
        Map<String, Schema> bySuffix = new TreeMap<>(
                switch (protocol) {
                    case QUEUE ->
                        Map.of("", new QueueSchema(), "_state", QueueStates.SCHEMA, "_keys", QueueKeys.SCHEMA);
                    case KEEPER ->
                        Map.of("", new KeeperSchema(), "_state", KeeperStates.SCHEMA, "_keys", KeeperKeys.SCHEMA);
                    case CLASSIC -> Map.of("", new ClassicSchema());
                });
        if (protocol != StoreKind.CLASSIC) {
            bySuffix.put("_loads", LoadsTable.SCHEMA);
            bySuffix.put("_rejects", RejectsTable.SCHEMA);
        }
        bySuffix.put("_history", JdbcHistory.SCHEMA);
        return bySuffix.entrySet().stream()
                .map(each -> each.getValue().ddl(new TableName(database, table + each.getKey())))
                .toList();
    }

    static Stores open(StoreKind protocol, Loop loop, Database database, String clientId, String owner) {
        if (protocol.capabilities().spansServers()) {
            database.jdbc().allowOtherServers();
        }
        return switch (protocol) {
            case QUEUE -> {
                Table table = database.lockTable(new QueueSchema());
                LockStore locks = new QueueStore(loop, new JdbcQueueTable(loop, table), clientId, owner);
                yield new Stores(
                        new FencingStore(loop, locks, database.jdbc(), table),
                        new QueueStates(database),
                        known(new QueueKeys(loop, database)));
            }
            case KEEPER -> {
                Table table = database.lockTable(new KeeperSchema());
                LockStore locks = new KeeperStore(loop, new JdbcKeeperTable(loop, table), owner);
                yield new Stores(
                        new FencingStore(loop, locks, database.jdbc(), table),
                        new KeeperStates(database),
                        known(new KeeperKeys(loop, database)));
            }
            case CLASSIC ->
                new Stores(new ClassicStore(loop, database.lockTable(new ClassicSchema()), owner), null, null);
        };
    }
}
