package io.github.clickhouselock.load.read;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The SQL that turns a body's fields into a table's rows. It is used in one of two ways. Read <i>directly</i>, rows are
 * converted as they arrive, and the insert fails at the first value that is not plainly spelt. Otherwise the fields are first
 * <i>kept</i> in a table, in which each column's form is settled and each bad row is found.
 */
public final class Conversion {
    /** In the message with which a direct read fails. */
    public static final String NOT_PLAIN = "clickhouse-lock: a value needs a closer look";

    /** What a kept field has where the body has nothing. It is not UTF-8, and so no text that could be loaded. */
    private static final String NOTHING = "unhex('FFFEFD')";

    private static final int LONGEST_VALUE = 1_000;

    private final Layout layout;
    private final Reading reading;
    private final boolean isDirect;
    private final List<Slot> slots = new ArrayList<>();
    private final List<String> scope = new ArrayList<>();

    Conversion(Layout layout, Reading reading, Reading.Describer server, boolean isDirect) {
        Layout.requireFewEnough(layout.fields().size(), reading);
        this.layout = layout;
        this.reading = reading;
        this.isDirect = isDirect;
        for (int i = 0; i < layout.fields().size(); i++) {
            Column column = layout.fields().get(i).column();
            if (column != null) {
                add(column, i);
            }
        }
        List<Mapping> computed = new ArrayList<>();
        for (Mapping mapping : reading.mappings()) {
            fieldsWhere(mapping::renames)
                    .filter(i -> mapping.column().parsed().isChecked())
                    .findFirst()
                    .ifPresentOrElse(i -> add(mapping.column(), i), () -> computed.add(mapping));
        }
        if (!computed.isEmpty()) {
            add(computed, server);
        }
    }

    private IntStream fieldsWhere(Predicate<String> label) {
        return IntStream.range(0, layout.fields().size())
                .filter(i -> label.test(layout.fields().get(i).label()));
    }

    private void add(Column column, int field) {
        Type type = layout.fields().get(field).type();
        String leftOut = canBeLeftOut(field) ? "ifNull(__field" + field + " = " + NOTHING + ", 0)" : "0";
        slots.add(new Slot(
                slots.size(), column, type, value(field), leftOut, type.values().equals("String"), layout, reading));
    }

    private void add(List<Mapping> computed, Reading.Describer server) {
        List<String> samples = new ArrayList<>(List.of("materialize('') AS " + Mapping.LOAD_ID));
        scope.add(reading.loadId() + " AS " + Mapping.LOAD_ID);
        fieldsWhere(label -> computed.stream().anyMatch(mapping -> mapping.reads(label)))
                .forEach(i -> {
                    String name = Sql.identifier(layout.fields().get(i).label());
                    scope.add("ifNull(toString(" + value(i) + "), '') AS " + name);
                    samples.add("materialize('') AS " + name);
                });
        for (Mapping mapping : computed) {
            String expression = "(\n" + mapping.expression() + "\n)";
            List<Column> result;
            try {
                result = server.columnsOf(
                        "(SELECT " + expression + " FROM (SELECT " + String.join(", ", samples) + "))", Map.of());
            } catch (StoreException e) {
                throw ServerComplaint.aboutExpression(e, mapping, layout);
            }
            if (result.size() != 1) {
                throw new IllegalArgumentException("The expression for column "
                        + Text.quote(mapping.column().name()) + " must give one value");
            }
            Type type = result.get(0).parsed();
            slots.add(new Slot(
                    slots.size(),
                    mapping.column(),
                    type,
                    expression,
                    "0",
                    type.values().equals("String"),
                    layout,
                    reading));
        }
    }

    private boolean canBeLeftOut(int field) {
        return !isDirect
                && layout.origin() != Layout.Origin.TSV
                && !layout.origin().isTyped()
                && layout.fields().get(field).type().equals(Type.TEXT);
    }

    /** Read directly, an empty CSV field is null as {@code \N} is, unless its type cannot be. */
    private boolean isReadAsPlainText(int field) {
        Column column = layout.fields().get(field).column();
        return isDirect
                && layout.origin() == Layout.Origin.CSV
                && column != null
                && column.isRequired()
                && column.parsed().isText();
    }

    private String value(int field) {
        String name = "__field" + field;
        return canBeLeftOut(field)
                ? "nullIf(" + name + ", " + NOTHING + ")"
                : isReadAsPlainText(field) ? "nullIf(" + name + ", " + Sql.literal("\\N") + ")" : name;
    }

    /** Whether a direct read can succeed only where a closer look would give the same rows. */
    public boolean readsPlainly() {
        return slots.stream().allMatch(Slot::readsPlainly);
    }

    private String storedType(int field) {
        String type = layout.fields().get(field).type().text();
        return isReadAsPlainText(field)
                ? "String"
                : layout.origin() == Layout.Origin.PARQUET
                        ? type.replaceAll("DateTime64\\((\\d)\\)", "DateTime64($1, 'UTC')")
                        : type;
    }

    private String each(IntFunction<String> field) {
        return IntStream.range(0, layout.fields().size()).mapToObj(field).collect(Collectors.joining(", "));
    }

    private String name(int field) {
        return Sql.identifier(layout.nameOf(field));
    }

    /** What a direct read of an upload selects from. */
    public String input() {
        return "input(" + Sql.literal(each(i -> name(i) + " " + storedType(i))) + ")";
    }

    /** The same for a user's query, whose columns go by position. */
    public String query(String select) {
        return "(SELECT " + each(i -> "CAST(__all." + (i + 1) + ", " + Sql.literal(storedType(i)) + ") AS " + name(i))
                + " FROM (SELECT tuple(*) AS __all FROM (\n" + select + "\n)))";
    }

    /** The columns of the table that keeps the fields. */
    public String keptColumns() {
        return "__row UInt64 DEFAULT rowNumberInAllBlocks() + 1 CODEC(Delta, LZ4), "
                + each(i -> name(i) + " " + storedType(i) + (canBeLeftOut(i) ? " DEFAULT " + NOTHING : ""));
    }

    /** For an insert into that table. */
    public String keptFields() {
        return " (" + each(this::name) + ")";
    }

    /** The numbers of the columns that it fills. */
    public List<Integer> columns() {
        return slots.stream().map(Slot::number).toList();
    }

    /** A query for whether each of these columns has a value that is not plainly spelt, as one text of ones and zeros. */
    public String irregularities(String from, List<Integer> columns) {
        List<Slot> asked = columns.stream().map(slots::get).toList();
        return numbers(
                asked.stream().map(slot -> slot.readsPlainly() ? "max(" + anyOf(slot.checks(null)) + ")" : "1"),
                respelt(from, asked, slot -> null));
    }

    /** The forms among which a column's rows must decide. */
    public List<Form> openForms(int column) {
        return slots.get(column).openForms();
    }

    /** A query for how many rows speak for each of the open forms of these columns, as one text of numbers. */
    public String survey(String from, List<Integer> columns) {
        List<Slot> asked = columns.stream().map(slots::get).toList();
        return numbers(
                asked.stream()
                        .flatMap(slot -> slot.openForms().stream().map(form -> "countIf(" + slot.settles(form) + ")")),
                readings(from, asked));
    }

    private static String numbers(Stream<String> aggregates, String from) {
        return aggregates.collect(
                Collectors.joining(", ", "SELECT arrayStringConcat([", ", count()], ' ') FROM " + from));
    }

    private static String anyOf(List<Fault> faults) {
        return faults.isEmpty()
                ? "0"
                : faults.stream().map(Conversion::isFound).collect(Collectors.joining(" OR ", "(", ")"));
    }

    /** A condition that came out as null would drop its row from both the good and the bad ones. */
    private static String isFound(Fault fault) {
        return "ifNull(" + fault.fails() + ", 1)";
    }

    private String respelt(String from, List<Slot> some, Function<Slot, @Nullable Form> form) {
        return some.stream()
                .map(slot -> slot.respelling(form.apply(slot)))
                .collect(Collectors.joining(", ", "(SELECT *, ", " FROM " + readings(from, some) + ")"));
    }

    private String readings(String from, List<Slot> some) {
        String fields = "(SELECT " + (isDirect ? "" : "__row, ") + each(i -> name(i) + " AS __field" + i) + " FROM "
                + from + ")";
        String named = scope.isEmpty() ? fields : "(SELECT *, " + String.join(", ", scope) + " FROM " + fields + ")";
        return some.stream()
                .map(Slot::readings)
                .collect(Collectors.joining(", ", "(SELECT *, ", " FROM " + named + ")"));
    }

    /** The rules for a direct read. */
    public Settled direct() {
        return new Settled(Map.of());
    }

    /** The rules for kept fields, of which all but the {@code irregular} columns have been found plain and good. */
    public Settled settled(List<Integer> irregular, Map<Integer, Form> surveyed) {
        return new Settled(irregular.stream()
                .collect(Collectors.toMap(
                        column -> column,
                        column ->
                                surveyed.getOrDefault(column, slots.get(column).defaultForm()))));
    }

    /** A conversion whose forms are known. */
    public final class Settled {
        private final Map<Integer, Form> forms;
        private final List<Fault> faults = new ArrayList<>();

        private Settled(Map<Integer, Form> forms) {
            this.forms = forms;
            slots.stream()
                    .filter(slot -> isDirect || form(slot) != null)
                    .forEach(slot -> faults.addAll(slot.checks(form(slot))));
            fieldsWhere(label -> label.isEmpty() && layout.hasHeader() && !reading.isOn(Names.SKIP_UNKNOWN))
                    .forEach(i -> faults.add(new Fault(
                            "",
                            "field " + (i + 1),
                            "notEmpty(trimBoth(" + text(i) + "))",
                            text(i),
                            "has no name in the header. Name it, or ignore it with the setting " + Names.SKIP_UNKNOWN
                                    + "=1",
                            true,
                            null)));
            if (layout.hasHeader() && named().count() == 1) {
                int only = named().findFirst().orElseThrow();
                faults.add(new Fault(
                        layout.nameOf(only),
                        "its only column",
                        isHeader(),
                        text(only),
                        "could be a value or the header again. Remove that line, or load the file without a header, with the format CSV",
                        true,
                        null));
            }
        }

        private @Nullable Form form(Slot slot) {
            return forms.get(slot.number());
        }

        private IntStream named() {
            return fieldsWhere(label -> !label.isEmpty());
        }

        private String text(int field) {
            return "ifNull(toString(" + value(field) + "), '')";
        }

        /** As where two files were joined. The first cell may have a byte order mark in front. */
        private String isHeader() {
            return !layout.hasHeader()
                    ? "0"
                    : named().mapToObj(i -> {
                                String label = layout.fields().get(i).label();
                                return (i == 0
                                        ? text(i) + " IN "
                                                + Sql.literals(List.of(
                                                        label,
                                                        "\ufeff" + label,
                                                        "\ufeff\"" + label + "\"",
                                                        label + " "))
                                        : "trimBoth(" + text(i) + ") = " + Sql.literal(label));
                            })
                            .collect(Collectors.joining(" AND ", "(", ")"));
        }

        public List<Fault> faults() {
            return faults;
        }

        /** What follows {@code INSERT INTO table}: the good rows. */
        public String insert(String from) {
            String isLeftOut = anyOf(faults) + " OR " + isHeader();
            return slots.stream()
                            .map(slot -> Sql.identifier(slot.column().name()))
                            .collect(Collectors.joining(", ", " (", ")"))
                    + " SELECT " + slots.stream().map(Slot::value).collect(Collectors.joining(", ")) + " FROM "
                    + respelt(from, slots, this::form)
                    + " WHERE NOT "
                    + (isDirect ? "throwIf(" + isLeftOut + ", '" + NOT_PLAIN + "')" : "(" + isLeftOut + ")");
        }

        /** A query for each bad row's {@code row}, its {@code faults} as pairs of a place in {@link #faults} and the value, and its {@code text}. */
        public String badRows(String from) {
            String found = IntStream.range(0, faults.size())
                    .mapToObj(i -> "(" + isFound(faults.get(i)) + ", " + i + ", toValidUTF8(leftUTF8("
                            + faults.get(i).text() + ", " + LONGEST_VALUE + ")))")
                    .collect(Collectors.joining(", "));
            return "SELECT __row, arrayMap(fault -> (fault.2, fault.3), arrayFilter(fault -> fault.1, [" + found
                    + "])), " + rowText() + " FROM (SELECT * FROM "
                    + respelt(
                            from,
                            slots.stream()
                                    .filter(slot -> form(slot) != null || slot.number() == 0)
                                    .toList(),
                            this::form)
                    + " WHERE " + anyOf(faults) + (named().count() > 1 ? " AND NOT " + isHeader() : "") + ")";
        }

        /** In the body's own format where that is text, and otherwise as JSON. */
        private String rowText() {
            if (!layout.origin().isDelimited()) {
                return "concat('{', arrayStringConcat(arrayFilter(pair -> notEmpty(pair), ["
                        + each(i -> "if(" + (canBeLeftOut(i) ? "ifNull(__field" + i + " = " + NOTHING + ", 0)" : "0")
                                + ", '', concat(toJSONString("
                                + Sql.literal(layout.fields().get(i).label()) + "), ':', toJSONString(__field" + i
                                + ")))")
                        + "]), ','), '}')";
            }
            String separator = Sql.literal(String.valueOf(layout.separator()));
            String cells = each(i -> canBeLeftOut(i)
                    ? "if(__field" + i + " = " + NOTHING + ", '', __field" + i + ")"
                    : "toString(__field" + i + ")");
            String written = layout.origin() == Layout.Origin.TSV
                    ? "formatRowNoNewline('TSV', cell)"
                    : "if(multiSearchAny(cell, [" + separator
                            + ", '\"', char(10), char(13)]), concat('\"', replaceAll(cell, '\"', '\"\"'), '\"'), cell)";
            return "arrayStringConcat(arrayMap(cell -> " + written + ", arrayMap(cell -> ifNull(cell, "
                    + Sql.literal("\\N") + "), [" + cells + "])), " + separator + ")";
        }
    }

    /** For each statement that has this SQL. */
    public static Map<String, String> settings() {
        return Map.of(
                "insert_null_as_default", "1",
                "short_circuit_function_evaluation", "force_enable",
                "cast_string_to_date_time_mode", "basic",
                "precise_float_parsing", "1",
                "enable_named_columns_in_function_tuple", "0");
    }
}
