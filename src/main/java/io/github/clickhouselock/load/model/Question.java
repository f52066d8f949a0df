package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Set;

/**
 * What a survey asks.
 *
 * @param identity the target's; empty if its bindings and landings do not matter
 * @param watched the tables whose fingerprint is wanted
 */
public record Question(TableName target, String identity, List<String> ids, Set<TableName> watched) {
    public static Question about(TableName target, List<String> ids) {
        return new Question(target, "", ids, Set.of());
    }
}
