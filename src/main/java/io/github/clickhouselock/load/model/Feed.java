package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.sql.TableName;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A staging table, and the table that its rows are for.
 *
 * @param source the staging table's number in its workspace
 * @param views as in {@link Plan.Move}
 */
public record Feed(boolean appends, int source, TableRef into, Set<String> views) {
    /** Empty if there is nothing to publish. Unless it appends, the {@code replaced} partitions go even if nothing is staged for them. */
    public Optional<Plan.Move> marked(
            Workspace workspace, Function<TableName, Contents> contents, Set<String> replaced) {
        Contents staged = contents.apply(workspace.source(source));
        Contents table = contents.apply(into.name());
        Blocks blocks = (appends ? table : table.requireCaughtUp(into.name())).blocks();
        NavigableMap<String, Plan.Mark> marks = new TreeMap<>();
        Stream.concat(staged.partitions().keySet().stream(), appends ? Stream.empty() : replaced.stream())
                .forEach(id -> marks.put(id, new Plan.Mark(staged.rowsOf(id), table.rowsOf(id), blocks.of(id))));
        return into.keepsRows() && !marks.isEmpty()
                ? Optional.of(new Plan.Move(appends, source, into.name(), into.identity(), views, marks, table.log()))
                : Optional.empty();
    }
}
