package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.store.sql.Sql;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * How strict reading makes a column's value from text, as SQL.
 *
 * @param value null if the text is not of this type
 * @param isExact never null, and true only if the value says what the text does
 * @param expected what the text should have been
 */
record ValueRule(String value, String isExact, String expected) {
    static final String DATE_FORMS = "date_time_input_format";

    private static final Pattern DECIMAL = Pattern.compile("Decimal\\((\\d+), (\\d+)\\)");
    private static final Pattern TIME = Pattern.compile("DateTime(?:64)?(?:\\((\\d)?(?:, )?('.*')?\\))?");
    private static final Pattern ENUM_NAME = Pattern.compile("('(?:[^'\\\\]|\\\\.)*') = ");
    private static final String NUMBER_FORM = ", written with a decimal point and no thousands separator or unit";
    private static final String OTHER_FORMS =
            ". If the day comes first, set " + DATE_FORMS + "=best_effort, and if the month does, best_effort_us";

    /** Empty for a type that ClickHouse reads by itself, such as an array. */
    static Optional<ValueRule> of(String type, String text, Reading reading) {
        String cast = "accurateCastOrNull(" + text + ", " + Sql.literal(type) + ")";
        String family = type.replaceFirst("(?s)\\(.*", "");
        return Optional.ofNullable(
                switch (family) {
                    case "String" ->
                        new ValueRule(
                                text,
                                "isValidUTF8(" + text + ")",
                                "UTF-8. Save the file as UTF-8, or set strict to false for binary data");
                    case "FixedString" -> new ValueRule(cast, "isNotNull(" + cast + ")", "short enough for " + type);
                    case "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64" ->
                        parsed("to" + type + "OrNull(" + text + ")", wholeNumber(type));
                    case "Int128", "Int256", "UInt128", "UInt256" ->
                        new ValueRule(cast, printsAs(cast, text), wholeNumber(type));
                    case "Float32", "Float64" -> floating(type, text);
                    case "Decimal" -> decimal(type, text, cast);
                    case "Date", "Date32" -> date(type, text, cast, reading);
                    case "DateTime", "DateTime64" -> time(type, text, cast, reading);
                    case "Enum8", "Enum16" -> choice(type, text);
                    case "Bool" -> parsed(cast, "true or false");
                    case "UUID", "IPv4", "IPv6" -> parsed(cast, "a valid " + type);
                    default -> null;
                });
    }

    private static ValueRule parsed(String value, String expected) {
        return new ValueRule(value, "isNotNull(" + value + ")", expected);
    }

    private static String wholeNumber(String type) {
        return "a whole number that fits " + type + ", written with digits alone";
    }

    private static ValueRule floating(String type, String text) {
        String value = "to" + type + "OrNull(" + text + ")";
        return new ValueRule(
                value,
                "(" + holds("isFinite(" + value + ")") + " OR " + matches(text, "(?i)[+-]?(nan|inf|infinity)") + ")",
                "a number that fits " + type + NUMBER_FORM);
    }

    private static ValueRule decimal(String type, String text, String value) {
        Matcher size = DECIMAL.matcher(type);
        size.matches();
        int scale = Integer.parseInt(size.group(2));
        int whole = Integer.parseInt(size.group(1)) - scale;
        String plain = matches(text, "[+-]?0*\\d{0," + whole + "}(\\.\\d{0," + scale + "}0*)?") + " AND " + text
                + " NOT IN ('', '.', '+', '-', '+.', '-.')";
        String number = "toFloat64OrNull(" + text + ")";
        String withExponent = matches(text, ".*\\d[eE].+") + " AND "
                + holds(number + " = toFloat64OrNull(toString(" + value + ")) AND abs(" + number + ") < 1e" + whole);
        return new ValueRule(
                value,
                "(isNotNull(" + value + ") AND ((" + plain + ") OR (" + withExponent + ")))",
                "a number that " + type + " holds exactly" + NUMBER_FORM);
    }

    private static ValueRule date(String type, String text, String cast, Reading reading) {
        String expected = "a date that exists and fits " + type;
        if (takesAnyForm(reading)) {
            String day = "toString(toDate32(" + bestEffort(text, 3, ", 'UTC'", reading) + "))";
            String value = "to" + type + "OrNull(" + day + ")";
            return new ValueRule(value, "(" + printsAs(value, day) + " AND " + isWholeDate(text) + ")", expected);
        }
        String parts = "arrayMap(part -> toUInt16OrZero(part), extractGroups(" + text + ", "
                + Sql.literal("^(\\d{4})[-/.]?(\\d\\d?)[-/.]?(\\d\\d?)(?:[ T]0?0:00(?::00(?:\\.0+)?)?Z?)?$") + "))";
        String known = "assumeNotNull(" + cast + ")";
        return new ValueRule(
                cast,
                "(" + printsAs(cast, text) + " OR (isNotNull(" + cast + ") AND " + parts + " = [toYear(" + known
                        + "), toMonth(" + known + "), toDayOfMonth(" + known + ")]))",
                expected + ", written like 2025-01-31" + OTHER_FORMS);
    }

    private static ValueRule time(String type, String text, String cast, Reading reading) {
        Matcher parts = TIME.matcher(type);
        parts.matches();
        int scale = Integer.parseInt(requireNonNullElse(parts.group(1), "0"));
        String exact =
                bestEffort(text, Math.max(3, scale), parts.group(2) == null ? "" : ", " + parts.group(2), reading);
        String fitted = "CAST(" + exact + ", " + Sql.literal("Nullable(" + type + ")") + ")";
        String fraction = "(\\.\\d{0," + scale + "}0*)?";
        String day = "\\d{4}[-/.](0?[1-9]|1[0-2])[-/.](0?[1-9]|[12]\\d|3[01])";
        String clock = "[ T]([01]?\\d|2[0-3]):[0-5]\\d(:[0-5]\\d" + fraction + ")?";
        // A year out of range is clamped, and an hour that daylight saving skips is moved.
        String sameYear = holds("abs(toYear(" + exact + ") - toInt32OrZero(left(" + text + ", 4))) <= 1");
        String sameHour = holds(
                "toHour(" + exact + ") = toUInt8OrZero(extract(" + text + ", " + Sql.literal("[ T](\\d+):") + "))");
        String unambiguous = "(" + matches(text, "\\d{9,10}" + fraction + "|\\d{13}") + " OR (" + sameYear + " AND ("
                + matches(text, day + clock + " ?(Z|UTC|[+-]\\d\\d(:?\\d\\d)?)") + " OR ("
                + matches(text, day + "(" + clock + ")?") + " AND " + sameHour + "))))";
        String canonical = printsAs(cast, text);
        return new ValueRule(
                "if(" + canonical + ", " + cast + ", " + fitted + ")",
                "(" + canonical + " OR (" + holds(fitted + " = " + exact) + " AND "
                        + (takesAnyForm(reading) ? isWholeDate(text) : unambiguous) + "))",
                "a time that exists and that " + type + " holds exactly"
                        + (takesAnyForm(reading) ? "" : ", written like 2025-01-31 23:59:00" + OTHER_FORMS));
    }

    private static boolean takesAnyForm(Reading reading) {
        return reading.value(DATE_FORMS).startsWith("best_effort");
    }

    /** ClickHouse would fill in a part that is missing or zero, and carry a 25th hour over. */
    private static String isWholeDate(String text) {
        String part = "(0*[1-9]\\d*|[A-Za-z]{3,})";
        return "("
                + matches(
                        text, "\\d{8,14}|([A-Za-z]+,? )?" + part + "[-/., ]+" + part + "[-/., ]+" + part + "([ T,].*)?")
                + " AND NOT " + matches(text, ".*([ T](2[4-9]|[3-9]\\d):|:[6-9]\\d).*") + ")";
    }

    /** The wider type in which a typed format's value is read, if it can change on its way into this one. */
    static Optional<String> wider(String type) {
        if (type.startsWith("DateTime")) {
            return Optional.of(type.matches("DateTime64\\([789].*") ? "DateTime64(9)" : "DateTime64(6)");
        }
        return Optional.ofNullable(
                Map.of("Date", "Date32", "Float32", "Float64").get(type));
    }

    /** For a value of the {@link #wider} type. */
    static ValueRule narrowing(String type, String wide) {
        String value = "CAST(" + wide + ", " + Sql.literal("Nullable(" + type + ")") + ")";
        return new ValueRule(
                value,
                holds(
                        type.startsWith("Float")
                                ? "isFinite(" + value + ") = isFinite(" + wide + ")"
                                : value + " = " + wide),
                "a value that " + type + " holds");
    }

    private static String bestEffort(String text, int scale, String zone, Reading reading) {
        return "parseDateTime64BestEffort" + (reading.value(DATE_FORMS).endsWith("_us") ? "US" : "") + "OrNull(" + text
                + ", " + scale + zone + ")";
    }

    // The names come from the server's own text of the type, which has them as literals.
    private static ValueRule choice(String type, String text) {
        String names =
                ENUM_NAME.matcher(type).results().map(name -> name.group(1)).collect(Collectors.joining(", "));
        String isKnown = "has([" + names + "], " + text + ")";
        return new ValueRule(
                "CAST(if(" + isKnown + ", " + text + ", NULL), " + Sql.literal("Nullable(" + type + ")") + ")",
                isKnown,
                "one of " + names);
    }

    private static String printsAs(String value, String text) {
        return holds("toString(" + value + ") = " + text);
    }

    private static String holds(String condition) {
        return "ifNull(" + condition + ", 0)";
    }

    private static String matches(String text, String pattern) {
        return "match(" + text + ", " + Sql.literal("^(?:" + pattern + ")$") + ")";
    }
}
