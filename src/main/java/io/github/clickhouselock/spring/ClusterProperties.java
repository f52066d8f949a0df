package io.github.clickhouselock.spring;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The options of leader election.
 *
 * @param enabled Whether to elect leaders in ClickHouse, for master: and ClusteredRoutePolicy.
 * @param lease How long a dead leader goes unreplaced.
 * @param component The name of the component whose table holds the election.
 */
@ConfigurationProperties(prefix = ClusterProperties.PREFIX, ignoreUnknownFields = false)
record ClusterProperties(
        @DefaultValue("false") boolean enabled,
        @DefaultValue("10s") String lease,
        @DefaultValue("clickhouse-lock") String component) {
    static final String PREFIX = "camel.cluster.clickhouse-lock";
}
