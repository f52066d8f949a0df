package io.github.clickhouselock.spring;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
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
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Sets each option that the component declares from the application's properties. */
final class ComponentProperties {
    static final String PREFIX = "camel.component.clickhouse-lock";

    private static final Pattern VARIABLE =
            Pattern.compile("CAMEL_COMPONENT_CLICKHOUSE_?LOCK_", Pattern.CASE_INSENSITIVE);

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
            if (source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource variables) {
                Stream.of(variables.getPropertyNames())
                        .filter(name -> VARIABLE.matcher(name).lookingAt()
                                && known.stream().noneMatch(option -> isVariableOf(option, name)))
                        .forEach(ComponentProperties::refuse);
            } else if (source instanceof IterableConfigurationPropertySource names) {
                names.stream()
                        .filter(name -> prefix.isAncestorOf(name) && !known.contains(name))
                        .forEach(ComponentProperties::refuse);
            }
        }
    }

    // Spring takes a variable that leaves out all of a property's dashes, or has an underscore for each.
    private static boolean isVariableOf(ConfigurationPropertyName option, String variable) {
        String name = option.toString().replace('.', '_');
        return variable.equalsIgnoreCase(name.replace("-", "")) || variable.equalsIgnoreCase(name.replace('-', '_'));
    }

    private static void refuse(Object name) {
        throw new IllegalArgumentException(name + " is not an option of the component; correct or remove it");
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
