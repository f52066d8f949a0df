package io.github.clickhouselock.load.read;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A ClickHouse type, as the server prints it. */
record Type(String text) {
    static final Type TEXT = new Type("Nullable(String)");

    private static final Pattern WRAPPED =
            Pattern.compile("(?s)(?:LowCardinality\\(|Nullable\\(|SimpleAggregateFunction\\(\\w+, )(.*)\\)");
    /** Quoted text is one token, so that nothing inside it counts. */
    private static final Pattern TOKEN = Pattern.compile("'(?:[^'\\\\]|\\\\.)*+'|`(?:[^`\\\\]|\\\\.)*+`|[(),]");

    private static final Pattern NAMED = Pattern.compile("(?s)(\\w+|`(?:[^`\\\\]|\\\\.)*+`) (.*)");

    /** An element of an array, a map or a tuple. Its name is empty, or as SQL spells it. */
    record Element(String name, Type type) {}

    /** The type of its values, without what only says how they are stored, or that there may be none. */
    String values() {
        String inner = text;
        for (Matcher wrapped = WRAPPED.matcher(inner); wrapped.matches(); wrapped = WRAPPED.matcher(inner)) {
            inner = wrapped.group(1);
        }
        return inner;
    }

    String family() {
        String values = values();
        return values.contains("(") ? values.substring(0, values.indexOf('(')) : values;
    }

    boolean isNullable() {
        return text.substring(0, text.lastIndexOf(values())).contains("Nullable(");
    }

    boolean isNested() {
        return family().matches("Array|Map|Tuple");
    }

    /** Whether an empty text is one of its values. */
    boolean isText() {
        return family().endsWith("String")
                || (family().startsWith("Enum") && values().matches("(?s).*(\\(|, )'' = .*"));
    }

    boolean isInteger() {
        return family().matches("U?Int\\d+");
    }

    boolean isNumber() {
        return isInteger() || family().matches("Float(32|64)|Decimal");
    }

    boolean isTime() {
        return family().startsWith("DateTime");
    }

    boolean isDateOrTime() {
        return family().startsWith("Date");
    }

    /** Whether there is a rule for every value in it. ClickHouse reads any other by itself. */
    boolean isChecked() {
        return isNested()
                ? elements().stream().allMatch(element -> element.type().isChecked())
                : isNumber() || isDateOrTime() || family().matches("(Fixed)?String|Enum(8|16)|Bool|UUID|IPv[46]");
    }

    List<Element> elements() {
        String inside = values().substring(family().length() + 1, values().length() - 1) + ",";
        List<Element> elements = new ArrayList<>();
        int depth = 0;
        int start = 0;
        for (Matcher token = TOKEN.matcher(inside); token.find(); ) {
            depth += token.group().equals("(") ? 1 : token.group().equals(")") ? -1 : 0;
            if (depth == 0 && token.group().equals(",")) {
                String element = inside.substring(start, token.start()).strip();
                Matcher named = NAMED.matcher(element);
                elements.add(
                        named.matches()
                                ? new Element(named.group(1), new Type(named.group(2)))
                                : new Element("", new Type(element)));
                start = token.end();
            }
        }
        return elements;
    }

    Type element(int index) {
        return elements().get(index).type();
    }

    /** The same nesting, with this text in place of each value. A map's key cannot be {@code Nullable}. */
    Type withLeaves(Type leaf) {
        if (!isNested()) {
            return leaf;
        }
        List<String> elements = new ArrayList<>();
        for (Element element : elements()) {
            Type inner =
                    element.type().withLeaves(family().equals("Map") && elements.isEmpty() ? new Type("String") : leaf);
            elements.add((element.name() + " " + inner.text()).strip());
        }
        return new Type(family() + "(" + String.join(", ", elements) + ")");
    }
}
