package io.github.clickhouselock.spring;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.hold.RetainedClient;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.camel.CamelContext;
import org.apache.camel.support.LifecycleStrategySupport;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ExecutorConfigurationSupport;

/** Moves the component's client to Spring's lifecycle. Camel stops first of all, while tasks still hold leases. */
final class SpringOwnedClient {
    static final String BEAN = "clickHouseLockClient";

    private SpringOwnedClient() {}

    static LockClient takeOver(CamelContext camel, ConfigurableListableBeanFactory beans) {
        LockClient client = component(camel).client();
        camel.getCamelContextExtension().addContextPlugin(RetainedClient.class, new RetainedClient(client));
        // Camel forgets its components when it stops, and Spring may start it again.
        camel.addLifecycleStrategy(new LifecycleStrategySupport() {
            @Override
            public void onContextStarting(CamelContext restarting) {
                component(restarting);
            }
        });

        // Spring destroys a bean after its dependents: first whatever runs tasks, then the client, then its
        // connections.
        namesOf(beans, Executor.class, TaskScheduler.class, ExecutorConfigurationSupport.class)
                .forEach(executor -> beans.registerDependentBean(BEAN, executor));
        namesOf(beans, DataSource.class).forEach(dataSource -> beans.registerDependentBean(dataSource, BEAN));
        return client;
    }

    // Asking Camel for the component puts it under Camel's lifecycle, even if no route uses it.
    private static ClickHouseLockComponent component(CamelContext camel) {
        return camel.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class);
    }

    private static Stream<String> namesOf(ConfigurableListableBeanFactory beans, Class<?>... types) {
        return Arrays.stream(types)
                .flatMap(type -> Arrays.stream(beans.getBeanNamesForType(type, false, false)))
                .map(BeanFactoryUtils::transformedBeanName);
    }
}
