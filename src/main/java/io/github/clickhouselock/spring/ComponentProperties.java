package io.github.clickhouselock.spring;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.core.env.Environment;

/** Sets each option that the component declares from the application's properties. */
final class ComponentProperties {
    static final String PREFIX = "camel.component.clickhouse-lock";

    private ComponentProperties() {}

    static ClickHouseLockComponent newComponent(Environment environment, BeanFactory beans) {
        List<DeclaredOption> options = DeclaredOption.all();
        refuseMisspelt(environment, options);
        var component = new ClickHouseLockComponent();
        BeanWrapper setters = PropertyAccessorFactory.forBeanPropertyAccess(component);
        Binder binder = Binder.get(environment);
        for (DeclaredOption option : options) {
            binder.bind(option.property(), option.propertyType())
                    .ifBound(value -> setters.setPropertyValue(
                            option.name(),
                            option.isBean()
                                    ? namedBean(
                                            beans,
                                            option,
                                            value.toString(),
                                            requireNonNull(setters.getPropertyType(option.name())))
                                    : value));
        }
        return component;
    }

    private static void refuseMisspelt(Environment environment, List<DeclaredOption> options) {
        Set<ConfigurationPropertyName> known = Stream.concat(
                        Stream.of(PREFIX + ".enabled"), options.stream().map(DeclaredOption::property))
                .map(ConfigurationPropertyName::of)
                .collect(Collectors.toSet());
        ConfigurationPropertyName prefix = ConfigurationPropertyName.of(PREFIX);
        for (var source : ConfigurationPropertySources.get(environment)) {
            if (source instanceof IterableConfigurationPropertySource names
                    && new UnboundElementsSourceFilter().apply(source)) {
                names.stream()
                        .filter(name -> prefix.isAncestorOf(name) && !known.contains(name))
                        .findFirst()
                        .ifPresent(name -> {
                            throw new IllegalArgumentException(
                                    name + " is not an option of the component; correct or remove it");
                        });
            }
        }
    }

    private static @Nullable Object namedBean(BeanFactory beans, DeclaredOption option, String value, Class<?> type) {
        if (value.isBlank()) {
            return null;
        }
        String name = value.strip().replaceFirst("^#(bean:)?", "");
        if (beans.containsBean(name) && beans.isTypeMatch(name, type)) {
            return beans.getBean(name, type);
        }
        // The value is left out because a JDBC URL put here by mistake may hold a password.
        throw new IllegalArgumentException(
                option.property() + " must be the name of a bean of type " + type.getSimpleName());
    }
}
