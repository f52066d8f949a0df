package io.github.clickhouselock.load.model;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The partitions that a replacement filled, and the table's highest block after it; zero if that is unknown. */
public record Landing(long lastBlock, Set<String> partitions) {
    public String text() {
        return partitions.stream().map(id -> " " + id).collect(Collectors.joining("", Long.toString(lastBlock), ""));
    }

    public static Landing parse(String text) {
        List<String> words = List.of(text.split(" ", -1));
        return new Landing(Long.parseLong(words.get(0)), Set.copyOf(words.subList(1, words.size())));
    }
}
