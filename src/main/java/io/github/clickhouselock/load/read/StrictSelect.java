package io.github.clickhouselock.load.read;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads each field as text and makes the value itself, so that it can fail where ClickHouse would change one. */
final class StrictSelect {
    private static final Pattern FAULT = Pattern.compile("'!(\\d+)!(\\d+)!([0-9A-F]*)!'");
    private static final int LONGEST_QUOTATION = 60;

    private final Format.Family family;
    private final Reading reading;
    private final List<String> structure = new ArrayList<>();
    private final List<String> values = new ArrayList<>();
    private final List<Check> checks = new ArrayList<>();

    /** {@code complaint} is given the text that failed. */
    private record Check(String fails, String text, UnaryOperator<String> complaint) {}

    StrictSelect(Format.Family family, Reading reading) {
        this.family = family;
        this.reading = reading;
    }

    static boolean isText(Column column) {
        return column.valueType().matches("(Fixed)?String.*");
    }

    void add(Column column) {
        String field = Sql.identifier(column.name());
        String type = column.valueType();
        String text = "ifNull(" + field + ", '')";
        boolean mayBeBool = !isDelimited() && type.matches("U?Int\\d+");
        ValueRule rule = ValueRule.of(
                        type,
                        mayBeBool ? "transform(" + text + ", ['true', 'false'], ['1', '0'], " + text + ")" : text,
                        reading)
                .orElse(null);
        if (rule == null) {
            structure.add(field + " " + column.type());
            values.add(field);
            refuseIfDefaultIsUnclear(column, field + " = defaultValueOfTypeName(" + Sql.literal(column.type()) + ")");
        } else if (family == Format.Family.PARQUET && type.matches("(Fixed)?String.*|Date.*|Float.*|UUID|IPv.|Bool")) {
            Optional<String> wider = ValueRule.wider(type);
            add(
                    column,
                    wider.orElse(type),
                    "isNull(" + field + ")",
                    wider.isPresent() ? ValueRule.narrowing(type, field) : new ValueRule(field, "1", ""));
        } else {
            add(
                    column,
                    "String",
                    isText(column) || type.contains("'' = ") ? "isNull(" + field + ")" : "empty(" + text + ")",
                    rule);
        }
    }

    private void add(Column column, String readAs, String isAbsent, ValueRule rule) {
        String field = Sql.identifier(column.name());
        String subject = "column " + Text.quote(column.name());
        structure.add(field + " Nullable(" + readAs + ")");
        values.add(isText(column) ? field : "if(" + isAbsent + ", NULL, " + rule.value() + ")");
        if (column.isRequired() && !(isText(column) && isDelimited())) {
            checks.add(new Check(
                    isAbsent,
                    "''",
                    none -> subject + " has no value. Give it one, or make the column Nullable or give it a DEFAULT"));
        }
        if (column.isNullable()) {
            refuseIfDefaultIsUnclear(column, isAbsent);
        }
        checks.add(new Check(
                "NOT (" + rule.isExact() + " OR " + isAbsent + ")",
                "ifNull(toString(" + field + "), '')",
                found -> subject + " has " + Text.quote(found) + ", which is not " + Text.oneLine(rule.expected())));
    }

    private boolean isDelimited() {
        return family == Format.Family.CSV || family == Format.Family.TSV;
    }

    private void refuseIfDefaultIsUnclear(Column column, String isEmpty) {
        if (column.hasOwnDefault()) {
            checks.add(
                    new Check(
                            isEmpty,
                            "''",
                            none -> "column " + Text.quote(column.name())
                                    + " is null, empty or left out. Strict reading cannot tell which, and so whether its DEFAULT applies. Give it a value, or set strict to false"));
        }
    }

    void addIgnored(String name) {
        structure.add(Sql.identifier(name) + " Nullable(String)");
    }

    /** A field with no name in the header, as after a trailing separator. */
    void addUnnamed(String name, int position) {
        String text = "ifNull(" + Sql.identifier(name) + ", '')";
        addIgnored(name);
        checks.add(new Check(
                "notEmpty(" + text + ")",
                text,
                found -> "field " + position + " has " + Text.quote(found)
                        + ", and no name in the header. Name it, or ignore it with the setting " + Header.SKIP_UNKNOWN
                        + "=1"));
    }

    // throwIf takes only a constant message, so a failed conversion carries the row and the text out.
    // The first condition is never true: it makes the server number all rows, and not only those that fail.
    String sql() {
        String fault = IntStream.range(0, checks.size())
                .mapToObj(
                        i -> checks.get(i).fails() + ", concat('!" + i + "!', toString(__row + 1), '!', hex(substring("
                                + checks.get(i).text() + ", 1, " + LONGEST_QUOTATION + ")), '!'), ")
                .collect(Collectors.joining("", "toUInt8(multiIf(__row + 1 = 0, '', ", "'0'))"));
        return "SELECT " + String.join(", ", values) + " FROM (SELECT *, rowNumberInAllBlocks() AS __row FROM input("
                + Sql.literal(String.join(", ", structure)) + ")) WHERE " + fault + " = 0";
    }

    /** Empty if the server's message is not from one of these checks. */
    Optional<String> explain(String message, LongFunction<String> placeOf) {
        Matcher fault = FAULT.matcher(message);
        if (!fault.find()) {
            return Optional.empty();
        }
        return Optional.of(placeOf.apply(Long.parseLong(fault.group(2))) + ": "
                + checks.get(Integer.parseInt(fault.group(1))).complaint().apply(Sql.fromHex(fault.group(3))));
    }
}
