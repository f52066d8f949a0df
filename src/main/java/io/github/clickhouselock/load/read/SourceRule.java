package io.github.clickhouselock.load.read;

import io.github.clickhouselock.store.sql.Sql;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Derives the rule for a value from its column's type and the type that it is read as, down through arrays, maps and tuples.
 * Every value that is not of its column's type already goes through its text, so that one set of rules serves every format.
 *
 * @param order of the day and the month inside a nested value, which no row can settle
 */
record SourceRule(Layout.Origin origin, Form order) {
    /** A quoted text or a bare word in ClickHouse's own spelling of a nested value. */
    private static final String LEAF = "(')((?:[^'\\\\]|\\\\.|'')*)'|([^\\[\\]{}(),:'\\s]+)";
    /** Each becomes a text, so that the server parses the nesting alone. It starts with x, and then a quote if it had one. */
    private static final String MARKED = "'x\\1\\1\\2\\3'";

    /** Whether it needs no check. */
    boolean isSame(Type column, Type source) {
        return !column.isChecked()
                || (origin.isTyped()
                        && column.values().equals(source.values())
                        && !(origin == Layout.Origin.PARQUET && column.values().contains("DateTime")));
    }

    /** Parquet has times that are a wall clock's, with no zone. They are read as if it were UTC. */
    private boolean isMoment(Type source) {
        return source.isTime()
                && (origin != Layout.Origin.PARQUET || source.values().contains("'"));
    }

    /** What a value that is not nested says, as text; null if there is none. */
    String text(Type column, Type source, String value) {
        String text = source.values().equals("String") ? value : "toString(" + value + ")";
        if (column.isNumber()
                && (origin == Layout.Origin.JSON || source.family().equals("Bool"))) {
            return "transform(" + text + ", ['true', 'false'], ['1', '0'], " + text + ")";
        }
        if (column.family().startsWith("Enum") && source.isInteger()) {
            return "ifNull(toString(accurateCastOrNull(accurateCastOrNull(" + value + ", 'Int16'), "
                    + Sql.literal(column.values()) + ")), " + text + ")";
        }
        return text;
    }

    /** For a value that is there. {@code text} is as {@link #text} gives it, respelt. */
    ValueRule of(Type column, Type source, String value, String text) {
        return of(column, source, value, text, 0, false);
    }

    private ValueRule of(Type column, Type source, String value, String text, int depth, boolean marked) {
        if (!marked && isSame(column, source)) {
            return new ValueRule(value, "1", "");
        }
        if (!column.isNested()) {
            return column.isTime() && isMoment(source) ? ValueRule.ofMoment(column, value) : ValueRule.of(column, text);
        }
        ValueRule rule = source.values().equals("String")
                ? parsed(column, value, depth)
                : nested(column, source, value, depth, marked);
        return new ValueRule(rule.value(), rule.isExact(), "a value of " + column.values() + " whose elements all fit");
    }

    private ValueRule parsed(Type column, String literal, int depth) {
        String marked =
                "replaceRegexpAll(ifNull(" + literal + ", ''), " + Sql.literal(LEAF) + ", " + Sql.literal(MARKED) + ")";
        String fits = ValueRule.matches(marked, "(?s)" + shape(column));
        Type texts = column.withLeaves(new Type("String"));
        // Inside an array, because a text cannot be cast to a map.
        String tree = "CAST(if(" + fits + ", concat('[', " + marked + ", ']'), '[]'), "
                + Sql.literal("Array(" + texts.text() + ")") + ")[1]";
        ValueRule rule = nested(column, texts, tree, depth, true);
        return new ValueRule(rule.value(), "(" + fits + " AND " + rule.isExact() + ")", "");
    }

    /** A regular expression for the marked literals that the server parses as this type, since any other would fail the whole load. */
    private static String shape(Type type) {
        List<String> elements = type.isNested()
                ? type.elements().stream().map(element -> shape(element.type())).toList()
                : List.of();
        String entry = String.join(":", elements);
        return " *"
                + switch (type.family()) {
                    case "Array" -> "\\[(?:" + entry + "(?:," + entry + ")*| *)\\]";
                    case "Map" -> "\\{(?:" + entry + "(?:," + entry + ")*| *)\\}";
                    case "Tuple" -> "\\(" + String.join(",", elements) + "\\)";
                    default -> "'x(?:[^'\\\\]|\\\\.|'')*'";
                }
                + " *";
    }

    private ValueRule nested(Type column, Type source, String value, int depth, boolean marked) {
        List<Type.Element> wanted = column.elements();
        List<Integer> places = places(column, source);
        if (places.isEmpty()) {
            return new ValueRule("defaultValueOfTypeName(" + Sql.literal(column.values()) + ")", "0", "");
        }
        List<ValueRule> parts = IntStream.range(0, wanted.size())
                .mapToObj(i -> {
                    Type type = wanted.get(i).type();
                    Type given = source.element(places.get(i));
                    return switch (column.family()) {
                        case "Array" -> each(type, given, value, depth, marked);
                        case "Map" ->
                            each(type, given, (i == 0 ? "mapKeys(" : "mapValues(") + value + ")", depth, marked);
                        default ->
                            element(
                                    type,
                                    given,
                                    "tupleElement(" + value + ", " + (places.get(i) + 1) + ")",
                                    depth,
                                    marked);
                    };
                })
                .toList();
        String values = parts.stream().map(ValueRule::value).collect(Collectors.joining(", "));
        return new ValueRule(
                column.family().equals("Array")
                        ? values
                        : (column.family().equals("Map") ? "mapFromArrays(" : "tuple(") + values + ")",
                parts.stream().map(ValueRule::isExact).collect(Collectors.joining(" AND ", "(", ")")),
                "");
    }

    /** Where the source has each of the column's elements: by name if both have names. Empty if the two differ in shape. */
    private static List<Integer> places(Type column, Type source) {
        if (!source.family().equals(column.family())
                || source.elements().size() != column.elements().size()) {
            return List.of();
        }
        List<String> wanted = column.elements().stream().map(Type.Element::name).toList();
        List<String> given = source.elements().stream().map(Type.Element::name).toList();
        if (wanted.contains("") || given.contains("")) {
            return IntStream.range(0, wanted.size()).boxed().toList();
        }
        return given.containsAll(wanted) ? wanted.stream().map(given::indexOf).toList() : List.of();
    }

    private ValueRule each(Type type, Type given, String array, int depth, boolean marked) {
        String item = "__item" + depth;
        ValueRule rule = element(type, given, item, depth + 1, marked);
        return new ValueRule(
                "arrayMap(" + item + " -> " + rule.value() + ", " + array + ")",
                "arrayAll(" + item + " -> " + rule.isExact() + ", " + array + ")",
                "");
    }

    private ValueRule element(Type type, Type given, String item, int depth, boolean marked) {
        if (type.isNested()) {
            return of(type, given, item, "", depth, marked);
        }
        String isQuoted = "startsWith(" + item + ", " + Sql.literal("x'") + ")";
        String isNull = marked ? "(" + item + " IN ('xNULL', 'xnull'))" : "isNull(" + item + ")";
        String text = marked
                ? "substring(" + item + ", 2 + " + isQuoted + ")"
                : "ifNull(" + text(type, given, item) + ", '')";
        if (type.isInteger()) {
            text = "replaceRegexpOne(" + text + ", " + Sql.literal("(\\d)\\.0*$") + ", " + Sql.literal("\\1") + ")";
        } else if (type.isDateOrTime() && order != Form.UNSETTLED) {
            text = order.respell(type, text, true);
        }
        ValueRule rule = of(type, given, item, text, depth, marked);
        String isExact = rule.isExact() + (marked && type.isText() ? " AND " + isQuoted : "");
        return type.isNullable()
                ? new ValueRule(
                        "if(" + isNull + ", NULL, " + rule.value() + ")", "(" + isNull + " OR (" + isExact + "))", "")
                : new ValueRule("assumeNotNull(" + rule.value() + ")", "(NOT " + isNull + " AND " + isExact + ")", "");
    }
}
