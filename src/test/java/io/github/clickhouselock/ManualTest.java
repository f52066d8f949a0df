package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Keeps the manual true to the component's schema, and its links whole. */
class ManualTest {
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");

    private static JsonNode schema(String part) throws IOException {
        return new ObjectMapper()
                .readTree(ManualTest.class.getResource("/META-INF/io/github/clickhouselock/camel/clickhouse-lock.json"))
                .get(part);
    }

    /** The names in the first column of the table under a heading, each with its second column. */
    private static Map<String, String> table(String heading) throws IOException {
        String page = Files.readString(Path.of("docs", "reference.md"));
        Map<String, String> rows = new TreeMap<>();
        page.substring(page.indexOf("## " + heading))
                .lines()
                .dropWhile(line -> !line.startsWith("|"))
                .takeWhile(line -> line.startsWith("|"))
                .map(line -> line.split("\\|", -1))
                .forEach(cells ->
                        CODE.matcher(cells[1]).results().forEach(name -> rows.put(name.group(1), cells[2].strip())));
        return rows;
    }

    @ParameterizedTest
    @CsvSource({"Component options, componentProperties", "Endpoint options, properties"})
    void theReferenceHasExactlyTheSchemasOptionsWithTheirDefaults(String heading, String part) throws IOException {
        Map<String, String> documented = table(heading);
        JsonNode options = schema(part);

        assertThat(documented.keySet())
                .containsExactlyInAnyOrderElementsOf(options.properties().stream()
                        .filter(option ->
                                !option.getValue().get("kind").asText().equals("path"))
                        .map(Map.Entry::getKey)
                        .toList());
        documented.forEach((name, shown) -> {
            String actual = options.get(name).path("defaultValue").asText();
            // The schema shows a Boolean that may be unset as false.
            if (!shown.isEmpty() && !name.equals("synchronous") && (shown.startsWith("`") || !actual.isEmpty())) {
                assertThat(shown).as("the default of %s", name).isEqualTo("`" + actual + "`");
            }
        });
    }

    @Test
    void theReferenceHasExactlyTheSchemasHeaders() throws IOException {
        assertThat(table("Headers").keySet().stream().map(name -> "CamelClickHouseLock" + name))
                .containsExactlyInAnyOrderElementsOf(schema("headers").properties().stream()
                        .map(Map.Entry::getKey)
                        .toList());
    }

    @Test
    void everyLinkLeadsToAFileAndAHeading() throws IOException {
        List<Path> pages;
        try (Stream<Path> docs = Files.walk(Path.of("docs"));
                Stream<Path> examples = Files.walk(Path.of("examples"), 2)) {
            pages = Stream.of(docs, examples, Stream.of(Path.of("./README.md")))
                    .flatMap(paths -> paths)
                    .filter(path -> path.toString().endsWith(".md"))
                    .toList();
        }
        for (Path page : pages) {
            Matcher link =
                    Pattern.compile("]\\((?!http)([^)#]*)(?:#([^)]+))?\\)").matcher(Files.readString(page));
            while (link.find()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                assertThat(target).as("%s in %s", link.group(), page).exists();
                if (link.group(2) != null) {
                    assertThat(anchors(target))
                            .as("%s in %s", link.group(), page)
                            .contains(link.group(2));
                }
            }
        }
    }

    private static List<String> anchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(line -> line.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .strip()
                        .replace(' ', '-'))
                .toList();
    }
}
