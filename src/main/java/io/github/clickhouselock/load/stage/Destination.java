package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.TargetGraph;
import java.util.function.Supplier;

/**
 * Where an attempt's bodies go, and how they are read.
 *
 * @param rejects gives the table of bad rows as it is then
 */
public record Destination(CatalogStore store, TargetGraph graph, Supplier<TargetGraph> rejects, LoadOptions options) {}
