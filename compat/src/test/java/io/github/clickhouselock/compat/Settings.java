package io.github.clickhouselock.compat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The options, headers and Spring properties that a jar declares, by names such as {@code endpoint option key}. */
record Settings(Map<String, ObjectNode> byName) {
    private static final List<String> PROMISED =
            List.of("kind", "type", "javaType", "required", "defaultValue", "constantName");

    static Settings of(Build build) throws IOException {
        Map<String, ObjectNode> byName = new TreeMap<>();
        try (FileSystem jar = FileSystems.newFileSystem(build.jar(""))) {
            JsonNode camel = read(jar, "META-INF/io/github/clickhouselock/camel/clickhouse-lock.json");
            Map.of("componentProperties", "component option ", "properties", "endpoint option ", "headers", "header ")
                    .forEach((section, kind) -> camel.required(section)
                            .properties()
                            .forEach(setting -> byName.put(kind + setting.getKey(), (ObjectNode) setting.getValue())));
            for (JsonNode property :
                    read(jar, "META-INF/spring-configuration-metadata.json").required("properties")) {
                byName.put("Spring property " + property.required("name").asText(), (ObjectNode) property);
            }
        }
        return new Settings(byName);
    }

    /** One line for each change in {@code later} that a user of these settings could notice. */
    List<String> brokenBy(Settings later) {
        List<String> breaks = new ArrayList<>();
        byName.forEach((name, before) -> {
            JsonNode after = later.byName.get(name);
            if (after == null) {
                breaks.add(name + " is gone");
            } else {
                changes(before, after).forEach(change -> breaks.add(name + ": " + change));
            }
        });
        later.byName.forEach((name, after) -> {
            if (!byName.containsKey(name) && after.path("required").asBoolean()) {
                breaks.add(name + " is new and required");
            }
        });
        return breaks;
    }

    private static List<String> changes(JsonNode before, JsonNode after) {
        List<String> changes = new ArrayList<>();
        for (String field : PROMISED) {
            if (!before.path(field).equals(after.path(field))) {
                changes.add(field + " was " + before.path(field).asText("absent") + ", is "
                        + after.path(field).asText("absent"));
            }
        }
        for (JsonNode value : before.path("enum")) {
            if (after.path("enum").valueStream().noneMatch(value::equals)) {
                changes.add("the value " + value.asText() + " is gone");
            }
        }
        return changes;
    }

    private static JsonNode read(FileSystem jar, String file) throws IOException {
        return new ObjectMapper().readTree(Files.readString(jar.getPath(file)));
    }
}
