package io.github.clickhouselock.load.model;

import io.github.clickhouselock.internal.Text;

/** The ledger keeps its {@link Position} as it keeps a file, under an id. No topic has a slash in its name. */
public record TopicPartition(String topic, int number) {
    public static final String PREFIX = "#kafka/";

    public static String prefixOf(String topic) {
        return PREFIX + topic + "/";
    }

    public static TopicPartition ofId(String id) {
        int slash = id.lastIndexOf('/');
        return new TopicPartition(id.substring(PREFIX.length(), slash), Integer.parseInt(id.substring(slash + 1)));
    }

    public String id() {
        return prefixOf(topic) + number;
    }

    @Override
    public String toString() {
        return "partition " + number + " of topic " + Text.quote(topic);
    }
}
