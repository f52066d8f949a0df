package io.github.clickhouselock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.shedlock.ClickHouseLockProvider;
import io.github.clickhouselock.spring.ClickHouseLockRegistry;
import io.github.clickhouselock.support.Classpaths;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.Lock;
import net.javacrumbs.shedlock.core.LockConfiguration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** The plain client and both adapters, in a Spring Boot application that has excluded Camel. */
class WithoutCamelTest {
    @Test
    void theClientAndTheAdaptersWork() throws Exception {
        ClickHouseServer server = ClickHouseServer.shared();
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        Classpaths.withoutCamel(),
                        Application.class.getName(),
                        server.serverUrl(server.createDatabase()))
                .redirectErrorStream(true)
                .start();

        assertThat(new String(process.getInputStream().readAllBytes(), UTF_8))
                .contains("camel false, held [registry, shedlock]");
        assertThat(process.waitFor()).isZero();
    }

    @EnableAutoConfiguration
    static final class Application {
        public static void main(String[] args) {
            new SpringApplicationBuilder(Application.class).run().close();
            try (LockClient client = LockClient.builder().serverUrl(args[0]).build()) {
                var job = new ClickHouseLockProvider(client)
                        .lock(new LockConfiguration(Instant.now(), "shedlock", Duration.ofMinutes(1), Duration.ZERO))
                        .orElseThrow();
                Lock lock = new ClickHouseLockRegistry(client).obtain("registry");
                lock.lock();
                try {
                    System.out.println("camel "
                            + (ClassLoader.getSystemResource("org/apache/camel/Exchange.class") != null) + ", held "
                            + client.list("*").stream().map(LockInfo::name).toList());
                } finally {
                    lock.unlock();
                    job.unlock();
                }
            }
        }
    }
}
