package io.github.clickhouselock.compat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;

/** What a script can rely on in a command's JSON: each field's place and kind, and the values that every run shares. */
final class JsonOutput {
    private JsonOutput() {}

    /** One line for each value, such as {@code .holders[].state = "held"}. */
    static List<String> facts(String json) throws JsonProcessingException {
        List<String> facts = new ArrayList<>();
        collect("", new ObjectMapper().readTree(json), facts);
        return facts;
    }

    private static void collect(String path, JsonNode node, List<String> facts) {
        if (node.isObject()) {
            node.properties().forEach(field -> collect(path + "." + field.getKey(), field.getValue(), facts));
        } else if (node.isArray()) {
            facts.add(path + (node.isEmpty() ? " = []" : " = [...]"));
            node.forEach(element -> collect(path + "[]", element, facts));
        } else {
            facts.add(path + " = "
                    + (node.isNumber() || path.endsWith(".id") ? node.getNodeType() : steady(node.toString())));
        }
    }

    private static String steady(String value) {
        return value.replaceAll("\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z", "<time>")
                .replaceAll("^\"\\d+\"$", "\"<digits>\"")
                .replaceAll(" ENGINE .*", "");
    }
}
