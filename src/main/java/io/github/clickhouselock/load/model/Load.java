package io.github.clickhouselock.load.model;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.TableName;

/** One attempt at a load, as it is known before any data has been read. {@code startedAt} is in microseconds. */
public record Load(TableName target, String id, Mode mode, String owner, long startedAt) {
    public Load withId(String other) {
        return new Load(target, other, mode, owner, startedAt);
    }

    public String describe() {
        return "load " + Text.quote(id) + " into " + target;
    }
}
