package io.github.clickhouselock.spring;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.util.function.Consumer;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

/** Starts real Spring Boot applications on a database of their own. */
abstract class BootTest {
    static final String OPTION = "camel.component.clickhouse-lock.";

    final ClickHouseServer server = ClickHouseServer.shared();
    final String database = server.createDatabase();
    final String serverUrl = OPTION + "server-url=" + server.serverUrl(database);

    @EnableAutoConfiguration
    static class Application {}

    static ConfigurableApplicationContext boot(String... properties) {
        return boot(beans -> {}, properties);
    }

    static ConfigurableApplicationContext boot(Consumer<GenericApplicationContext> beans, String... properties) {
        return new SpringApplicationBuilder(Application.class)
                .initializers(context -> beans.accept((GenericApplicationContext) context))
                .properties("spring.main.banner-mode=off", "camel.main.jmx-enabled=false")
                .properties(properties)
                .run();
    }
}
