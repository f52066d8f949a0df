package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Part;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A table's parts. A row is a text that no other row has. */
final class ModelTable {
    /** In the model, only a table that folds rows gives a fresh part this level. */
    private final int freshLevel;

    final List<Stored> parts = new ArrayList<>();
    private long lastBlock;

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
        part.firstBlock = part.lastBlock = ++lastBlock;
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

    boolean forgetReplaced() {
        return parts.removeIf(part -> !part.active);
    }

    Contents contents() {
        NavigableMap<String, Contents.Partition> partitions = new TreeMap<>();
        for (Stored part : parts) {
            if (part.active) {
                partitions.merge(
                        part.partition,
                        new Contents.Partition(
                                part.rows.size(), 1, part.firstBlock, part.lastBlock, part.lastBlock, false, 0),
                        (one, more) -> new Contents.Partition(
                                one.rows() + more.rows(),
                                1,
                                Math.min(one.firstBlock(), more.firstBlock()),
                                Math.max(one.lastBlock(), more.lastBlock()),
                                Math.max(one.lastBlock(), more.lastBlock()),
                                false,
                                0));
            }
        }
        return new Contents(partitions);
    }
}
