package io.github.clickhouselock.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Decides whether to use a container. Testcontainers is asked last: without Docker it is slow and logs errors. */
final class Docker {
    private Docker() {}

    static boolean isUsable() {
        return hasTestcontainers() && mayBeInstalled() && Containers.dockerAnswers();
    }

    private static boolean hasTestcontainers() {
        return Docker.class.getResource("/org/testcontainers/clickhouse/ClickHouseContainer.class") != null;
    }

    private static boolean mayBeInstalled() {
        String home = System.getProperty("user.home");
        boolean windows = File.separatorChar == '\\';
        return windows
                || System.getenv("DOCKER_HOST") != null
                || Stream.of(
                                Path.of("/var/run/docker.sock"),
                                Path.of(System.getenv().getOrDefault("XDG_RUNTIME_DIR", "/run"), "docker.sock"),
                                Path.of(home, ".docker/run/docker.sock"),
                                Path.of(home, ".docker/desktop/docker.sock"),
                                Path.of(home, ".testcontainers.properties"))
                        .anyMatch(Files::exists);
    }
}
