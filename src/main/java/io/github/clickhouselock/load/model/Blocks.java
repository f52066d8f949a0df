package io.github.clickhouselock.load.model;

import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How far a table had got with numbering its blocks; zero where it had no rows. One server counts across partitions, and
 * replicas count in each.
 */
public record Blocks(long acrossPartitions, Map<String, Long> byPartition) {
    public static final Blocks NONE = new Blocks(0, Map.of());

    public long of(String partition) {
        return byPartition.getOrDefault(partition, acrossPartitions);
    }

    /** Of these partitions alone. */
    public Blocks only(Collection<String> partitions) {
        Map<String, Long> kept = new TreeMap<>(byPartition);
        kept.keySet().retainAll(partitions);
        return new Blocks(acrossPartitions, kept);
    }

    /** Each partition as its id, and then a colon and its number if it has one. */
    public String words(Collection<String> partitions) {
        return partitions.stream()
                .map(id -> byPartition.containsKey(id) ? id + ":" + byPartition.get(id) : id)
                .collect(Collectors.joining(" "));
    }

    public static Blocks parse(long acrossPartitions, String words) {
        return new Blocks(
                acrossPartitions,
                Stream.of(words.split(" ", -1))
                        .map(word -> word.split(":", -1))
                        .filter(pair -> pair.length == 2)
                        .collect(Collectors.toMap(pair -> pair[0], pair -> Long.valueOf(pair[1]))));
    }
}
