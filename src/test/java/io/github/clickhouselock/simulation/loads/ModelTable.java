package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Part;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A table's parts. A row is a text that no other row has. */
final class ModelTable {
    /** In the model, only a table that folds rows gives a fresh part this level. */
    private final int freshLevel;

    final List<Stored> parts = new ArrayList<>();
    /** One server has one counter, and replicas one for each partition. */
    private final Map<String, Long> counters = new HashMap<>();

    boolean isReplicated;

    /** {@code content} is equal for parts that the server could not tell apart without their identity. */
    static final class Stored {
        final String partition;
        final List<String> rows;
        final String content;
        String uuid;
        long firstBlock;
        long lastBlock;
        int level;
        boolean active = true;

        Stored(String partition, List<String> rows, String content, String uuid) {
            this.partition = partition;
            this.rows = rows;
            this.content = content;
            this.uuid = uuid;
        }

        Stored copy() {
            return new Stored(partition, rows, content, uuid);
        }

        String name() {
            return partition + "_" + firstBlock + "_" + lastBlock + "_" + level;
        }

        Part listed() {
            return new Part(
                    partition,
                    name(),
                    rows.size(),
                    firstBlock,
                    lastBlock,
                    firstBlock,
                    level,
                    uuid,
                    content + uuid,
                    active,
                    0);
        }
    }

    ModelTable(boolean foldsRows) {
        freshLevel = foldsRows ? 1 : 0;
    }

    void add(Stored part) {
        // Replicas leave gaps.
        part.firstBlock =
                part.lastBlock = counters.merge(isReplicated ? part.partition : "", isReplicated ? 2L : 1L, Long::sum);
        part.level = freshLevel;
        parts.add(part);
    }

    List<Stored> active(String partition) {
        return parts.stream()
                .filter(part -> part.active && part.partition.equals(partition))
                .toList();
    }

    List<String> rows() {
        return parts.stream()
                .filter(part -> part.active)
                .flatMap(part -> part.rows.stream())
                .toList();
    }

    /** The sources stay listed, until {@link #forgetReplaced}. */
    void merge(String partition) {
        List<Stored> sources = active(partition);
        if (sources.size() > 1) {
            Stored merged = new Stored(
                    partition,
                    sources.stream().flatMap(part -> part.rows.stream()).toList(),
                    "merged" + parts.size(),
                    "");
            merged.firstBlock =
                    sources.stream().mapToLong(part -> part.firstBlock).min().orElseThrow();
            merged.lastBlock =
                    sources.stream().mapToLong(part -> part.lastBlock).max().orElseThrow();
            merged.level = sources.stream().mapToInt(part -> part.level).max().orElseThrow() + 1;
            sources.forEach(part -> part.active = false);
            parts.add(merged);
        }
    }

    /** As it is now, for a replica that then falls behind. */
    ModelTable snapshot() {
        ModelTable copy = new ModelTable(freshLevel > 0);
        for (Stored part : parts) {
            Stored same = part.copy();
            same.firstBlock = part.firstBlock;
            same.lastBlock = part.lastBlock;
            same.level = part.level;
            same.active = part.active;
            copy.parts.add(same);
        }
        return copy;
    }

    boolean forgetReplaced() {
        return parts.removeIf(part -> !part.active);
    }

    Contents contents() {
        NavigableMap<String, Contents.Partition> partitions = new TreeMap<>();
        parts.stream()
                .filter(part -> part.active && !part.rows.isEmpty())
                .forEach(part -> partitions.merge(
                        part.partition, Contents.Partition.of(part.listed()), Contents.Partition::and));
        return new Contents(partitions);
    }
}
