package io.github.clickhouselock.load.model;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The partitions that a replacement filled, and the table's blocks after it; none if they are unknown. */
public record Landing(Blocks blocks, Set<String> partitions) {
    public String text() {
        return (blocks.acrossPartitions() + " " + blocks.words(partitions)).strip();
    }

    public static Landing parse(String text) {
        List<String> words = List.of(text.split(" ", -1));
        return new Landing(
                Blocks.parse(Long.parseLong(words.get(0)), text),
                words.stream().skip(1).map(word -> word.replaceFirst(":.*", "")).collect(Collectors.toSet()));
    }
}
