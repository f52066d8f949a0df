package io.github.clickhouselock.load.shards;

import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;

/**
 * Where the rows of a {@code Distributed} table are.
 *
 * @param sender the server through which it is loaded, which has one of the shards
 * @param clusters as each shard's server had it
 */
record Topology(
        Server sender,
        List<Cluster> clusters,
        TableName local,
        List<CatalogStore.Shard> shards,
        CatalogStore ofSender) {}
