/** Internal: loads through a {@code Distributed} table, whose shards are each loaded as one server or as replicas are. Not a supported API. */
@NullMarked
package io.github.clickhouselock.load.shards;

import org.jspecify.annotations.NullMarked;
