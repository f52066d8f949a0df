package io.github.clickhouselock.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.List;
import java.util.Map;
import org.apache.camel.util.StringHelper;
import org.apache.camel.util.json.DeserializationException;
import org.apache.camel.util.json.JsonObject;
import org.apache.camel.util.json.Jsoner;
import org.jspecify.annotations.Nullable;

/** An option of the component, from the schema that Camel's build generates out of its {@code @Metadata} field. */
record DeclaredOption(String name, JsonObject schema) {
    private static final String SCHEMA = "/META-INF/io/github/clickhouselock/camel/clickhouse-lock.json";

    static List<DeclaredOption> all() {
        try (Reader json =
                new InputStreamReader(requireNonNull(DeclaredOption.class.getResourceAsStream(SCHEMA)), UTF_8)) {
            Map<String, JsonObject> options = ((JsonObject) Jsoner.deserialize(json)).getMap("componentProperties");
            return options.entrySet().stream()
                    .map(option -> new DeclaredOption(option.getKey(), option.getValue()))
                    .toList();
        } catch (IOException | DeserializationException e) {
            throw new IllegalStateException("The jar's " + SCHEMA + " cannot be read", e);
        }
    }

    String property() {
        return ComponentProperties.PREFIX + "." + StringHelper.camelCaseToDash(name);
    }

    /** Durations stay text, so that they read the same as in an endpoint URI. */
    Class<?> propertyType() {
        return "boolean".equals(schema.getString("type")) ? Boolean.class : String.class;
    }

    /** Whether the property's value is the name of a bean. */
    boolean isBean() {
        return "object".equals(schema.getString("type"));
    }

    String description() {
        return schema.getString("description") + (isBean() ? " Give the name of a bean." : "");
    }

    /** Camel's schema says false for a Boolean that may be left unset. */
    @Nullable
    Object defaultValue() {
        return Boolean.class.getName().equals(schema.getString("javaType")) ? null : schema.get("defaultValue");
    }
}
