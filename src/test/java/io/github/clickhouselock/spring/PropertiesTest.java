package io.github.clickhouselock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.clickhouse.jdbc.DataSourceImpl;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.hold.RouteHooks;
import io.github.clickhouselock.camel.waiting.RouteWaits;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import javax.sql.DataSource;
import org.apache.camel.CamelContext;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

class PropertiesTest extends BootTest {

    @Test
    void everyOptionHasADescribedPropertyWithTheSameDefault() throws Exception {
        Map<String, JsonNode> properties = new HashMap<>();
        json("spring-configuration-metadata.json")
                .get("properties")
                .forEach(p -> properties.put(p.get("name").asText(), p));

        assertThat(options()).isNotEmpty().allSatisfy((name, option) -> {
            JsonNode property = properties.get(OPTION + kebab(name));
            assertThat(property).as(name).isNotNull();
            assertThat(property.path("type").asText()).as(name).isIn("java.lang.String", "java.lang.Boolean");
            assertThat(property.path("description").asText()).as(name).isNotBlank();
            // Camel's schema says false for a Boolean that may be left unset.
            boolean unset = option.path("javaType").asText().equals("java.lang.Boolean");
            assertThat(property.path("defaultValue").asText())
                    .as(name)
                    .isEqualTo(unset ? "" : option.path("defaultValue").asText());
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void everyOptionReachesTheComponent(boolean kebabCase) throws Exception {
        var defaults = new BeanWrapperImpl(new ClickHouseLockComponent());
        var beans = new DefaultListableBeanFactory();
        Map<String, Object> expected = new HashMap<>();
        Map<String, Object> properties = new HashMap<>();
        options().forEach((name, option) -> {
            Class<?> type = defaults.getPropertyType(name);
            String text = option.get("type").asText().equals("boolean")
                    ? Boolean.toString(!option.get("defaultValue").asBoolean())
                    : "value-of-" + name;
            properties.put(OPTION + (kebabCase ? kebab(name) : name), text);
            if (type.isInterface()) {
                beans.registerSingleton(
                        text,
                        Proxy.newProxyInstance(
                                getClass().getClassLoader(), new Class<?>[] {type}, (bean, method, args) -> text));
            }
            expected.put(name, text);
        });
        var environment = new StandardEnvironment();
        environment.getPropertySources().addFirst(new MapPropertySource("application", properties));
        ConfigurationPropertySources.attach(environment);

        var component = new BeanWrapperImpl(ComponentProperties.newComponent(environment, beans));

        assertThat(expected)
                .isNotEmpty()
                .allSatisfy((name, value) -> assertThat(String.valueOf(component.getPropertyValue(name)))
                        .as(name)
                        .isEqualTo(value));
    }

    @Test
    void anOptionMayComeFromAnEnvironmentVariable() {
        var environment = new StandardEnvironment();
        String source = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        environment
                .getPropertySources()
                .replace(
                        source,
                        new SystemEnvironmentPropertySource(
                                source,
                                Map.of(
                                        "CAMEL_COMPONENT_CLICKHOUSELOCK_SERVERURL",
                                        "memory:a",
                                        "CAMEL_COMPONENT_CLICKHOUSE_LOCK_REQUEST_TIMEOUT",
                                        "3s")));
        ConfigurationPropertySources.attach(environment);

        ClickHouseLockComponent component =
                ComponentProperties.newComponent(environment, new DefaultListableBeanFactory());

        assertThat(List.of(component.getServerUrl(), component.getRequestTimeout()))
                .containsExactly("memory:a", "3s");
    }

    @ParameterizedTest
    @ValueSource(strings = {OPTION + "tabel", "camel.cluster.clickhouse-lock.enabeld"})
    void aMisspeltPropertyIsNamed(String property) {
        assertThatThrownBy(() -> boot(serverUrl, property + "=true").close())
                .rootCause()
                .hasMessageContaining(property);
    }

    // Ignored, it would leave this node on the default table, where it excludes nobody.
    @ParameterizedTest
    @ValueSource(
            strings = {
                "CAMEL_COMPONENT_CLICKHOUSE_LOCK_TABEL",
                "CAMEL_COMPONENT_CLICKHOUSELOCK_CREATE_TABLE",
                OPTION + "tabel"
            })
    void aVariableOrSystemPropertyThatSpringWouldIgnoreIsNamed(String name) {
        var environment = new StandardEnvironment();
        var source = name.startsWith(OPTION)
                ? new MapPropertySource(
                        StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME, Map.of(name, "false"))
                : new SystemEnvironmentPropertySource(
                        StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME, Map.of(name, "false"));
        environment.getPropertySources().replace(source.getName(), source);
        ConfigurationPropertySources.attach(environment);

        assertThatThrownBy(() -> ComponentProperties.newComponent(environment, new DefaultListableBeanFactory()))
                .hasMessageContaining(name + " is not an option");
    }

    @Test
    void aMissingServerUrlIsNamedEvenIfTheApplicationHasADataSource() {
        assertThatThrownBy(() -> boot(this::addWarehouse).close())
                .rootCause()
                .hasMessageContaining(OPTION + "serverUrl");
    }

    @ParameterizedTest
    @ValueSource(strings = {"warehouse", "#bean:warehouse"})
    void aDataSourceIsUsedWhenNamed(String name) throws Exception {
        try (var app = boot(this::addWarehouse, OPTION + "data-source=" + name, OPTION + "database=" + database)) {
            app.getBean(LockClient.class).acquire(LockRequest.of("sales")).close();
            assertThat(server.query("SELECT count() > 0 FROM " + database + ".camel_lock"))
                    .isEqualTo("1");
        }
    }

    @Test
    void anUnknownDataSourceIsRefused() {
        assertThatThrownBy(() ->
                        boot(this::addWarehouse, OPTION + "data-source=other").close())
                .rootCause()
                .hasMessageContaining(OPTION + "data-source");
    }

    @Test
    void canBeSwitchedOff() {
        try (var app = boot(OPTION + "enabled=false")) {
            assertThat(app.getBeansOfType(LockClient.class)).isEmpty();
            CamelContext camel = app.getBean(CamelContext.class);
            assertThat(camel.getCamelContextExtension().getInterceptStrategies())
                    .isEmpty();
            assertThat(camel.getLifecycleStrategies()).noneMatch(RouteWaits.class::isInstance);
        }
    }

    @Test
    void routesAreGuardedBeforeAnyOfThemNamesTheComponent() throws Exception {
        try (CamelContext camel = new DefaultCamelContext()) {
            camel.start();
            assertThat(camel.getCamelContextExtension().getInterceptStrategies())
                    .anyMatch(RouteHooks.class::isInstance);
        }
    }

    private void addWarehouse(GenericApplicationContext beans) {
        var login = new Properties();
        login.setProperty("user", server.username());
        login.setProperty("password", server.password());
        beans.registerBean(
                "warehouse",
                DataSource.class,
                () -> new DataSourceImpl("jdbc:clickhouse:" + server.url() + "/" + database, login));
    }

    private static Map<String, JsonNode> options() throws Exception {
        Map<String, JsonNode> options = new HashMap<>();
        json("io/github/clickhouselock/camel/clickhouse-lock.json")
                .get("componentProperties")
                .properties()
                .forEach(e -> options.put(e.getKey(), e.getValue()));
        return options;
    }

    /** Reads our own copy: other jars have metadata under the same name. */
    private static JsonNode json(String name) throws Exception {
        Path classes = Path.of(LockClient.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI());
        return new ObjectMapper()
                .readTree(classes.resolve("META-INF").resolve(name).toFile());
    }

    private static String kebab(String name) {
        return name.replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT);
    }
}
