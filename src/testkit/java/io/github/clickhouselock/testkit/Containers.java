package io.github.clickhouselock.testkit;

import java.util.UUID;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.clickhouse.ClickHouseContainer;

/** The only class that links against Testcontainers, which is optional. */
final class Containers {
    private static final String IMAGE = "clickhouse/clickhouse-server:26.7";

    private Containers() {}

    static boolean dockerAnswers() {
        return DockerClientFactory.instance().isDockerAvailable();
    }

    static ClickHouseServer start() {
        // Docker publishes the port on every interface, hence a password that nobody can guess.
        ClickHouseContainer container =
                new ClickHouseContainer(IMAGE).withPassword(UUID.randomUUID().toString());
        container.start();
        String url = "http://" + container.getHost() + ":" + container.getMappedPort(8123);
        return new RemoteClickHouse(
                new HttpSql(url, container.getUsername(), container.getPassword()), container::stop);
    }
}
