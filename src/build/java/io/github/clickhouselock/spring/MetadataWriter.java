package io.github.clickhouselock.spring;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.camel.util.json.DeserializationException;
import org.apache.camel.util.json.JsonObject;
import org.apache.camel.util.json.Jsoner;
import org.jspecify.annotations.Nullable;

/** A step of the build, in no jar: adds the component's options to the metadata that Spring's own processor wrote. */
public final class MetadataWriter {
    private MetadataWriter() {}

    public static void main(String[] classesFolder) throws IOException, DeserializationException {
        Path file = Path.of(classesFolder[0], "META-INF", "spring-configuration-metadata.json");
        JsonObject metadata = (JsonObject) Jsoner.deserialize(Files.readString(file));
        List<JsonObject> properties = metadata.getCollection("properties");
        properties.removeIf(property -> property.getString("name").startsWith(ComponentProperties.PREFIX));
        properties.add(property(
                ComponentProperties.PREFIX + ".enabled",
                Boolean.class,
                "Whether to configure the component and offer its LockClient as a bean.",
                true));
        for (DeclaredOption option : DeclaredOption.all()) {
            properties.add(
                    property(option.property(), option.propertyType(), option.description(), option.defaultValue()));
        }
        Files.writeString(file, Jsoner.prettyPrint(metadata.toJson()));
    }

    private static JsonObject property(String name, Class<?> type, String description, @Nullable Object defaultValue) {
        JsonObject property = new JsonObject(Map.of("name", name, "type", type.getName(), "description", description));
        if (defaultValue != null) {
            property.put("defaultValue", defaultValue);
        }
        return property;
    }
}
