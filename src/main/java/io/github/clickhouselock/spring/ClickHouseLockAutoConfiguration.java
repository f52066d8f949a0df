package io.github.clickhouselock.spring;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import org.apache.camel.CamelContext;
import org.apache.camel.spring.boot.CamelAutoConfiguration;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Binds {@code camel.component.clickhouse-lock.*} and {@code camel.cluster.clickhouse-lock.*}. */
@AutoConfiguration(afterName = "org.apache.camel.spring.boot.CamelAutoConfiguration")
@ConditionalOnClass(CamelAutoConfiguration.class)
@ConditionalOnBean(CamelContext.class)
public final class ClickHouseLockAutoConfiguration {
    ClickHouseLockAutoConfiguration() {}

    // Apart, because an annotation of the public class would show an internal type.
    @Configuration(proxyBeanMethods = false)
    @EnableConfigurationProperties(ClusterProperties.class)
    static final class ClusterBinding {}

    // Camel stops this bean. Spring could do so while routes still hold locks.
    @Bean(name = ClickHouseLockComponent.SCHEME, destroyMethod = "")
    @ConditionalOnMissingBean(name = ClickHouseLockComponent.SCHEME)
    @ConditionalOnProperty(prefix = ComponentProperties.PREFIX, name = "enabled", matchIfMissing = true)
    ClickHouseLockComponent clickHouseLockComponent(Environment environment, BeanFactory beans) {
        return ComponentProperties.newComponent(environment, beans);
    }

    @Bean(name = SpringOwnedClient.BEAN, destroyMethod = "close")
    @ConditionalOnMissingBean
    @ConditionalOnProperty(prefix = ComponentProperties.PREFIX, name = "enabled", matchIfMissing = true)
    LockClient clickHouseLockClient(CamelContext camel, ConfigurableListableBeanFactory beans) {
        return SpringOwnedClient.takeOver(camel, beans);
    }

    @Bean
    @ConditionalOnProperty(prefix = ClusterProperties.PREFIX, name = "enabled")
    ClusterServiceInstaller clickHouseLockClusterServiceInstaller(ClusterProperties properties) {
        return new ClusterServiceInstaller(properties);
    }
}
