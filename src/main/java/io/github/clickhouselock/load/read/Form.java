package io.github.clickhouselock.load.read;

import io.github.clickhouselock.store.sql.Sql;
import java.text.DecimalFormatSymbols;
import java.time.chrono.IsoChronology;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.FormatStyle;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** How one column writes its numbers or dates, and the SQL that respells them in the one way that {@link ValueRule} reads. */
public enum Form {
    /** No row settles it, so a value with two readings has none. */
    UNSETTLED,
    DECIMAL_POINT,
    DECIMAL_COMMA,
    DAY_FIRST,
    MONTH_FIRST;

    static final String DATE_SETTING = "date_time_input_format";

    /** Stands for a text that is not of this form. No rule takes it. */
    private static final String NO_READING = "'?'";

    private static final String NUMERIC_DATE = "(\\d\\d?)[./-](\\d\\d?)[./-](\\d{4})([ T].*|, .*)?";
    private static final String MONTH =
            "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
    private static final String NAMED_DATE = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(\\d\\d?[ -]" + MONTH
            + "[ -]\\d{4}|" + MONTH + " \\d\\d?,? \\d{4})(?:,?( .*))?";

    /** The two forms that a column of this type may have; none if it has only one. */
    static List<Form> of(Type type) {
        return type.isNumber()
                ? List.of(DECIMAL_POINT, DECIMAL_COMMA)
                : type.isDateOrTime() ? List.of(DAY_FIRST, MONTH_FIRST) : List.of();
    }

    /** What the options say of this type. */
    static Form told(Type type, Reading reading) {
        Locale locale = reading.locale();
        if (type.isNumber()) {
            return locale == null
                    ? UNSETTLED
                    : DecimalFormatSymbols.getInstance(locale).getDecimalSeparator() == ','
                            ? DECIMAL_COMMA
                            : DECIMAL_POINT;
        }
        if (reading.value(DATE_SETTING).startsWith("best_effort")) {
            return reading.value(DATE_SETTING).endsWith("_us") ? MONTH_FIRST : DAY_FIRST;
        }
        // English has both orders, and a locale that starts with the year has neither.
        if (locale == null || locale.equals(Locale.ENGLISH)) {
            return UNSETTLED;
        }
        String pattern = DateTimeFormatterBuilder.getLocalizedDateTimePattern(
                FormatStyle.SHORT, null, IsoChronology.INSTANCE, locale);
        return pattern.startsWith("d") ? DAY_FIRST : pattern.startsWith("M") ? MONTH_FIRST : UNSETTLED;
    }

    String description() {
        return switch (this) {
            case DECIMAL_POINT -> "a decimal point";
            case DECIMAL_COMMA -> "a decimal comma";
            case DAY_FIRST -> "the day first";
            case MONTH_FIRST -> "the month first";
            case UNSETTLED -> "one reading";
        };
    }

    /** A condition: this text can be read in this form alone. {@code pointSettles} is whether {@code 1.234} counts as such. */
    String settles(String text, boolean pointSettles) {
        return switch (this) {
            case DECIMAL_POINT, DECIMAL_COMMA -> {
                String tidy = tidy(text);
                yield "(multiSearchAny(" + text + ", ['.', ',']) AND " + ValueRule.matches(tidy, number()) + " AND NOT "
                        + ValueRule.matches(tidy, twoReadings(pointSettles && this == DECIMAL_POINT)) + ")";
            }
            case DAY_FIRST -> ValueRule.matches(text, " *(1[3-9]|2\\d|3[01])[./-](0?[1-9]|1[0-2])[./-]\\d{4}.*");
            case MONTH_FIRST -> ValueRule.matches(text, " *(0?[1-9]|1[0-2])[./-](1[3-9]|2\\d|3[01])[./-]\\d{4}.*");
            case UNSETTLED -> "0";
        };
    }

    private static String twoReadings(boolean pointSettles) {
        return "[+-]?[1-9]\\d{0,2}" + (pointSettles ? "," : "[.,]") + "\\d{3}";
    }

    private String number() {
        String mark = this == DECIMAL_COMMA ? "," : "\\.";
        String group = this == DECIMAL_COMMA ? "\\." : ",";
        // In India, all groups but the last have two digits.
        String indian = this == DECIMAL_COMMA ? "" : "|[1-9]\\d?(,\\d\\d)+,\\d{3}";
        return "[+-]?(\\d*|[1-9]\\d{0,2}(" + group + "\\d{3})+" + indian + ")(" + mark + "\\d*)?([eE][+-]?\\d+)?";
    }

    /** Without what has one reading in every form: wide digits, another minus, and spaces or apostrophes between thousands. */
    private static String tidy(String text) {
        String plain = "trimBoth(translateUTF8(toValidUTF8(" + text + "), " + Sql.literal("０１２３４５６７８９．－−\u00a0\u202f’")
                + ", " + Sql.literal("0123456789.--  '") + "))";
        String signed = "replaceRegexpOne(" + plain + ", " + Sql.literal("^\\((\\d.*)\\)$|^(\\d.*)-$") + ", "
                + Sql.literal("-\\1\\2") + ")";
        return "if(" + ValueRule.matches(signed, "[+-]?\\d{1,3}([ ']\\d{3})+([.,]\\d*)?") + ", replaceRegexpAll("
                + signed + ", " + Sql.literal("[ ']") + ", ''), " + signed + ")";
    }

    /** The text as its type's rule reads it. The common spellings come first, since each branch is only tried where needed. */
    String respell(Type type, String text, boolean pointSettles) {
        if (type.isDateOrTime()) {
            return respellDate("trimBoth(" + text + ")");
        }
        if (!type.isNumber()) {
            return type.family().matches(".*String|Enum.*") ? text : "trimBoth(" + text + ")";
        }
        String tidy = tidy(text);
        String number = "multiIf(" + fits(text, pointSettles) + ", " + plain(text) + ", " + fits(tidy, pointSettles)
                + ", " + plain(tidy) + ", " + ValueRule.matches(tidy, "[+-]?[A-Za-z]+") + ", " + tidy + ", "
                + NO_READING + ")";
        return type.isInteger()
                ? "if(isNotNull(toInt64OrNull(" + text + ")), " + text + ", replaceRegexpOne(" + number + ", "
                        + Sql.literal("(\\d)\\.0*$") + ", " + Sql.literal("\\1") + "))"
                : number;
    }

    private String fits(String text, boolean pointSettles) {
        return ValueRule.matches(text, number())
                + switch (this) {
                    case UNSETTLED -> " AND NOT " + ValueRule.matches(text, twoReadings(pointSettles));
                    case DECIMAL_COMMA ->
                        pointSettles ? " AND NOT " + ValueRule.matches(text, "[+-]?\\d+\\.\\d{3}") : "";
                    default -> "";
                };
    }

    private String plain(String number) {
        return this == DECIMAL_COMMA
                ? "replaceOne(replaceAll(" + number + ", '.', ''), ',', '.')"
                : "replaceAll(" + number + ", ',', '')";
    }

    private String respellDate(String text) {
        // Hardly anyone puts the month first between dots, and a day that equals its month has one reading.
        String hasOrder = this != UNSETTLED
                ? "1"
                : "(" + ValueRule.matches(text, "\\d\\d?\\.\\d\\d?\\..*") + " OR "
                        + ValueRule.matches(
                                text,
                                IntStream.rangeClosed(1, 12)
                                        .mapToObj(n -> "0?" + n + "[/-]0?" + n)
                                        .collect(Collectors.joining("|", "(", ")[/-].*")))
                        + ")";
        boolean dayFirst = this != MONTH_FIRST;
        String padded = "concat(substring(" + text + ", 7, 4), '-', substring(" + text + ", " + (dayFirst ? 4 : 1)
                + ", 2), '-', substring(" + text + ", " + (dayFirst ? 1 : 4) + ", 2), substring(" + text
                + ", 11), if(length(" + text + ") = 16, ':00', ''))";
        String named = "extract(" + text + ", " + Sql.literal("^" + NAMED_DATE + "$") + ")";
        String day = "toDate32(parseDateTime64BestEffortOrNull(" + named + ", 0, 'UTC'))";
        return "multiIf(substring(" + text + ", 5, 1) = '-' AND substring(" + text + ", 8, 1) = '-', " + text + ", "
                + hasOrder + " AND "
                + ValueRule.matches(text, "\\d\\d[./-]\\d\\d[./-]\\d{4}( \\d\\d:\\d\\d(:\\d\\d)?)?") + ", " + padded
                + ", "
                + hasOrder + " AND " + ValueRule.matches(text, NUMERIC_DATE) + ", replaceOne(replaceRegexpOne(" + text
                + ", " + Sql.literal("^" + NUMERIC_DATE + "$") + ", "
                + Sql.literal(dayFirst ? "\\3-\\2-\\1\\4" : "\\3-\\1-\\2\\4") + "), ', ', ' '), "
                // A year out of range would be clamped.
                + "notEmpty(" + named + ") AND ifNull(endsWith(" + named + ", toString(toYear(" + day + "))) AND "
                + ValueRule.matches(named, "\\D*0?[1-9].*")
                + ", 0), concat(ifNull(toString(" + day + "), ''), replaceRegexpOne(" + text + ", "
                + Sql.literal("^" + NAMED_DATE + "$") + ", " + Sql.literal("\\2") + ")), "
                + text + ")";
    }
}
