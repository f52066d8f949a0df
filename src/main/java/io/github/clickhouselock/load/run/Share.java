package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Workspace;
import java.util.List;

/**
 * What an attempt has staged on one shard.
 *
 * @param definitions of that shard's table and views
 */
public record Share(String shard, LoadStore store, Workspace workspace, List<Feed> feeds, Definitions definitions) {}
