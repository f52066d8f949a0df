package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.store.sql.Sql;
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
    private static final Pattern DECIMAL = Pattern.compile("Decimal\\((\\d+), (\\d+)\\)");
    private static final Pattern TIME = Pattern.compile("DateTime(?:64)?(?:\\((\\d)?(?:, )?('.*')?\\))?");
    private static final String WITH_YEAR = ", with its day, its month and all four digits of its year";
    private static final Pattern ENUM_NAME = Pattern.compile("('(?:[^'\\\\]|\\\\.)*') = ");

    /** For a checked type that is not nested, and a text as {@link Form} respells it. */
    static ValueRule of(Type of, String text) {
        String type = of.values();
        String cast = "accurateCastOrNull(" + text + ", " + Sql.literal(type) + ")";
        return switch (of.family()) {
            case "String" ->
                new ValueRule(
                        text,
                        "isValidUTF8(" + text + ")",
                        "UTF-8. Save the file as UTF-8, give the file consumer its charset, or set strict to false for binary data");
            case "FixedString" -> new ValueRule(cast, "isNotNull(" + cast + ")", "short enough for " + type);
            case "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64" ->
                parsed("to" + type + "OrNull(" + text + ")", wholeNumber(type));
            case "Int128", "Int256", "UInt128", "UInt256" ->
                new ValueRule(cast, printsAs(cast, text), wholeNumber(type));
            case "Float32", "Float64" -> floating(type, text);
            case "Decimal" -> decimal(type, text, cast);
            case "Date", "Date32" -> date(type, text, cast);
            case "DateTime", "DateTime64" -> time(type, text, cast);
            case "Enum8", "Enum16" -> choice(type, text);
            case "Bool" -> parsed(cast, "true or false");
            case "UUID", "IPv4", "IPv6" -> parsed(cast, "a valid " + type);
            default -> throw new IllegalArgumentException("There is no rule for " + type);
        };
    }

    private static ValueRule parsed(String value, String expected) {
        return new ValueRule(value, "isNotNull(" + value + ")", expected);
    }

    private static String wholeNumber(String type) {
        return "a whole number that fits " + type;
    }

    private static ValueRule floating(String type, String text) {
        String value = "to" + type + "OrNull(" + text + ")";
        return new ValueRule(
                value,
                "(" + holds("isFinite(" + value + ") AND " + value + " != 0") + " OR (isNotNull(" + value + ") AND "
                        + matches(text, "(?i)[+-]?(nan|inf|infinity|[0.]+(e.*)?)") + "))",
                "a number that fits " + type);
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
                "a number that " + type + " holds exactly");
    }

    private static ValueRule date(String type, String text, String cast) {
        String parts = "arrayMap(part -> toUInt16OrZero(part), extractGroups(" + text + ", "
                + Sql.literal(
                        "^(\\d{4})(?:[-/.](\\d\\d?)[-/.](\\d\\d?)|(\\d\\d)(\\d\\d))(?:[ T](?:0?0:00(?::00(?:\\.0+)?)?(?:Z|\\+00:00)?|12:00(?::00)? AM))?$")
                + "))";
        String known = "assumeNotNull(" + cast + ")";
        return new ValueRule(
                cast,
                "(" + printsAs(cast, text) + " OR (isNotNull(" + cast + ") AND arrayFilter(part -> part > 0, " + parts
                        + ") = [toYear(" + known + "), toMonth(" + known + "), toDayOfMonth(" + known + ")]))",
                "a date that exists and fits " + type + WITH_YEAR);
    }

    private static ValueRule time(String type, String text, String cast) {
        Matcher parts = TIME.matcher(type);
        parts.matches();
        int scale = Integer.parseInt(requireNonNullElse(parts.group(1), "0"));
        String zone = parts.group(2) == null ? "" : ", " + parts.group(2);
        // Twelve digits could also be a year, month, day, hour and minute.
        String isTicks = "(" + matches(text, (scale == 3 ? "\\d{11,13}" : "\\d{13}") + "|\\d{16}|[1-8]\\d{18}")
                + " AND NOT " + matches(text, "(19|20)\\d\\d(0[1-9]|1[0-2])[0-3]\\d[0-2]\\d[0-5]\\d") + ")";
        int digits = Math.max(3, scale);
        String ticks = "toInt64OrZero(" + text + ")";
        String perMilli = "multiIf(length(" + text + ") = 19, 1000000, length(" + text + ") = 16, 1000, 1)";
        String ofTicks = "CAST(fromUnixTimestamp64Nano(" + ticks + " * intDiv(1000000, " + perMilli + ")), "
                + Sql.literal("DateTime64(" + digits + zone + ")") + ")";
        String exact = "if(" + isTicks + ", " + ofTicks + ", parseDateTime64BestEffortOrNull(" + text + ", " + digits
                + zone + "))";
        String fitted = "CAST(" + exact + ", " + Sql.literal("Nullable(" + type + ")") + ")";
        String fraction = "(\\.\\d{0," + scale + "}0*)?";
        String day = "\\d{4}[-/.](0?[1-9]|1[0-2])[-/.](0?[1-9]|[12]\\d|3[01])";
        String minutes = ":[0-5]\\d(:[0-5]\\d" + fraction + ")?";
        String clock = "[ T]([01]?\\d|2[0-3])" + minutes;
        // A year out of range is clamped, and an hour that daylight saving skips is moved.
        String sameYear = holds("abs(toYear(" + exact + ") - toInt32OrZero(left(" + text + ", 4))) <= 1");
        String hours = "toUInt8OrZero(extract(" + text + ", " + Sql.literal("[ T](\\d+):") + "))";
        String unambiguous = "(" + matches(text, "\\d{9,10}" + fraction) + " OR (" + isTicks + " AND "
                + holds("intDiv(toUnixTimestamp64Nano(" + exact + "), intDiv(1000000, " + perMilli + ")) = " + ticks)
                + ") OR (" + sameYear + " AND ("
                + matches(text, day + clock + " ?(Z|UTC|GMT|[+-](0\\d|1[0-4])(:?[0-5]\\d)?)") + " OR ("
                + matches(text, day + "(" + clock + ")?") + " AND " + holds("toHour(" + exact + ") = " + hours)
                + ") OR ("
                + matches(text, day + " (0?[1-9]|1[0-2])" + minutes + " ?(?i:[ap]m)") + " AND "
                + holds("toHour(" + exact + ") % 12 = " + hours + " % 12") + "))))";
        String canonical = printsAs(cast, text);
        return new ValueRule(
                "if(" + canonical + ", " + cast + ", " + fitted + ")",
                "(" + canonical + " OR (" + holds(fitted + " = " + exact) + " AND " + unambiguous + "))",
                "a time that exists and that " + type + " holds exactly" + WITH_YEAR);
    }

    /** For a moment that needs no text. */
    static ValueRule ofMoment(Type type, String moment) {
        String value = "CAST(" + moment + ", " + Sql.literal("Nullable(" + type.values() + ")") + ")";
        return new ValueRule(value, holds(value + " = " + moment), "a time that " + type.values() + " holds exactly");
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

    static String matches(String text, String pattern) {
        return "match(" + text + ", " + Sql.literal("^(?:" + pattern + ")$") + ")";
    }
}
