package io.github.clickhouselock.spring;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.internal.Defaults;
import java.util.concurrent.ExecutorService;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The component's options. Durations stay text, so that they read the same as in an endpoint URI.
 *
 * @param enabled Whether to configure the component and offer its LockClient as a bean.
 * @param serverUrl The server and database, such as http://localhost:8123/default.
 * @param username The user. By default the URL's, or default.
 * @param password The password. By default the URL's, or none.
 * @param dataSource The name of a DataSource bean to use instead of server-url, username and password.
 * @param database The database of the lock table. By default the URL's.
 * @param table The lock table.
 * @param protocol How the lock is kept in the table: queue, classic or keeper. If it is not set, keeper is used where queue cannot work.
 * @param createTable Whether to create a missing table. When false, the error carries the DDL.
 * @param requestTimeout Longest wait for one statement, and the bound on a timeout=0 try.
 * @param owner How operators see this node. By default its process id and host name.
 * @param history How long to keep a row for each finished hold and failed wait. Off by default.
 * @param timeout The endpoints' default timeout.
 * @param lease The endpoints' default lease.
 * @param settle The endpoints' default settle.
 * @param retryDelay The endpoints' default retryDelay.
 * @param synchronous The endpoints' default for waiting and running on the exchange's own thread.
 * @param executorService The name of an ExecutorService bean on which segments go on after waiting without a thread.
 * @param bridgeErrorHandler Whether a consumer's errors go to the route's error handler.
 * @param lazyStartProducer Whether producers start on their first message.
 * @param autowiredEnabled Camel's switch for autowiring. No option of this component is autowired.
 */
@ConfigurationProperties(prefix = ComponentProperties.PREFIX, ignoreUnknownFields = false)
record ComponentProperties(
        @DefaultValue("true") boolean enabled,
        @Nullable String serverUrl,
        @Nullable String username,
        @Nullable String password,
        @Nullable String dataSource,
        @Nullable String database,
        @DefaultValue(Defaults.TABLE) String table,
        @Nullable String protocol,
        @DefaultValue("true") boolean createTable,
        @DefaultValue(Defaults.REQUEST_TIMEOUT) String requestTimeout,
        @Nullable String owner,
        @Nullable String history,
        @DefaultValue(Defaults.TIMEOUT) String timeout,
        @DefaultValue(Defaults.LEASE) String lease,
        @Nullable String settle,
        @Nullable String retryDelay,
        @Nullable Boolean synchronous,
        @Nullable String executorService,
        @DefaultValue("false") boolean bridgeErrorHandler,
        @DefaultValue("false") boolean lazyStartProducer,
        @DefaultValue("true") boolean autowiredEnabled) {
    static final String PREFIX = "camel.component.clickhouse-lock";

    ClickHouseLockComponent newComponent(BeanFactory beans) {
        var component = new ClickHouseLockComponent();
        component.setServerUrl(serverUrl);
        component.setUsername(username);
        component.setPassword(password);
        component.setDatabase(database);
        component.setTable(table);
        component.setProtocol(protocol);
        component.setCreateTable(createTable);
        component.setRequestTimeout(requestTimeout);
        component.setOwner(owner);
        component.setHistory(history);
        component.setTimeout(timeout);
        component.setLease(lease);
        component.setSettle(settle);
        component.setRetryDelay(retryDelay);
        component.setBridgeErrorHandler(bridgeErrorHandler);
        component.setLazyStartProducer(lazyStartProducer);
        component.setAutowiredEnabled(autowiredEnabled);
        component.setSynchronous(synchronous);
        component.setDataSource(namedBean(beans, "data-source", dataSource, DataSource.class));
        component.setExecutorService(namedBean(beans, "executor-service", executorService, ExecutorService.class));
        return component;
    }

    private static <T> @Nullable T namedBean(BeanFactory beans, String option, @Nullable String value, Class<T> type) {
        if (value == null || value.isBlank()) {
            return null;
        }
        String name = value.strip().replaceFirst("^#(bean:)?", "");
        if (beans.containsBean(name) && beans.isTypeMatch(name, type)) {
            return beans.getBean(name, type);
        }
        // The value is left out because a JDBC URL put here by mistake may hold a password.
        throw new IllegalArgumentException(
                PREFIX + "." + option + " must be the name of a bean of type " + type.getSimpleName());
    }

    // A record's own would show the password.
    @Override
    public String toString() {
        return PREFIX;
    }
}
