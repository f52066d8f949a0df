package io.github.clickhouselock.load;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.TableName;

/** One attempt at a load, as it is known before any data has been read. {@code startedAt} is in microseconds. */
record Load(TableName target, String id, LoadMode mode, String owner, long startedAt) {
    String describe() {
        return "load " + Text.quote(id) + " into " + target;
    }
}
