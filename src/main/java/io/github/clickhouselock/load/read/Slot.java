package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * How one column gets its value from a field or an expression, and what can be wrong with it.
 *
 * @param source SQL for the value as it is read; null where the body says so, or has nothing
 * @param leftOut an SQL condition: the body has nothing there, rather than a null
 * @param isText whether the source is text as a person may have written it
 */
record Slot(
        int number,
        Column column,
        Type type,
        String source,
        String leftOut,
        boolean isText,
        Layout layout,
        Reading reading) {
    private Type wanted() {
        return column.parsed();
    }

    private SourceRule rules() {
        return new SourceRule(layout.origin(), Form.told(new Type("Date"), reading));
    }

    private String read() {
        return "__read" + number;
    }

    private String absent() {
        return "__absent" + number;
    }

    private String respelt() {
        return "__text" + number;
    }

    /** For the first layer of the query. */
    String readings() {
        return source + " AS " + read() + ", " + leftOut + " AS " + absent();
    }

    private boolean goesByText() {
        return !wanted().isNested() && !rules().isSame(wanted(), type);
    }

    private String text() {
        return "ifNull(" + rules().text(wanted(), type, read()) + ", '')";
    }

    /** The value as the body has it. */
    private String quotation() {
        return "ifNull(toString(" + read() + "), '')";
    }

    /** Where rows may have semicolons, they may come from where a dot is between thousands. */
    private boolean pointSettles() {
        return !wanted().isInteger() && layout.separator() != ';' && !isFormGiven();
    }

    /** A JSON number has a decimal point whatever the locale, so there the rows come first. */
    private boolean isFormGiven() {
        return Form.told(wanted(), reading) != Form.UNSETTLED
                && !(layout.origin() == Layout.Origin.JSON && wanted().isNumber());
    }

    /** The forms among which the rows must decide. */
    List<Form> openForms() {
        return isText && goesByText() && !isFormGiven() ? Form.of(wanted()) : List.of();
    }

    String settles(Form form) {
        return form.settles(text(), pointSettles());
    }

    /** Its form if no row says otherwise. */
    Form defaultForm() {
        if (layout.origin() == Layout.Origin.JSON
                && wanted().isInteger()
                && Form.told(wanted(), reading) == Form.DECIMAL_COMMA) {
            // 3.000 is 3 as a JSON number and 3000 as a text, and both are read as text.
            return Form.UNSETTLED;
        }
        return isText ? Form.told(wanted(), reading) : wanted().isNumber() ? Form.DECIMAL_POINT : Form.UNSETTLED;
    }

    /** For the second layer. With no form, only the plain spelling is read. */
    String respelling(@Nullable Form form) {
        return (!goesByText() ? "''" : form == null ? text() : form.respell(wanted(), text(), pointSettles())) + " AS "
                + respelt();
    }

    /** Whether a text in the plain spelling means the same in whichever form the column turns out to have. */
    boolean readsPlainly() {
        return !(isText && goesByText() && wanted().isNumber() && !wanted().isInteger())
                || pointSettles()
                || defaultForm() == Form.DECIMAL_POINT;
    }

    private ValueRule rule(String text) {
        return rules().of(wanted(), type, read(), text);
    }

    /** The body has nothing there, or only an empty text, and that is no value of this type. */
    private String isEmpty() {
        if (wanted().isText() || !isText) {
            return absent();
        }
        return "(" + absent() + " OR (isNotNull(" + read() + ") AND empty("
                + (goesByText() ? respelt() : "trimBoth(" + quotation() + ")") + ")))";
    }

    private String hasNoValue() {
        if (type.isNested() || !wanted().isChecked()) {
            // Such a field is never null, so only its type's default can say that it was left out.
            return column.hasOwnDefault() && !layout.origin().isTyped()
                    ? "(" + quotation() + " = ifNull(toString(defaultValueOfTypeName(" + Sql.literal(type.text())
                            + ")), ''))"
                    : "0";
        }
        return "(isNull(" + read() + ") OR " + isEmpty() + ")";
    }

    /** Whether the insert turns a null into the column's default. */
    private boolean defaultsByItself() {
        return !wanted().isNullable() && !wanted().isNested() && !column.isEphemeral();
    }

    /** A default that reads other columns can only be left to the insert. */
    private boolean canSpellDefault() {
        Set<String> names = Mapping.namesIn(column.defaultExpression());
        return reading.columns().stream().noneMatch(other -> names.contains(other.name()));
    }

    String value() {
        String value = rule(respelt()).value();
        if (type.isNested() || !wanted().isChecked()) {
            return value;
        }
        String own = column.defaultExpression().isEmpty() || !canSpellDefault()
                ? "defaultValueOfTypeName(" + Sql.literal(column.type()) + ")"
                : "CAST((" + column.defaultExpression() + "), " + Sql.literal(column.type()) + ")";
        if (wanted().isNested()) {
            return "if(" + hasNoValue() + ", " + own + ", CAST(" + value + ", " + Sql.literal(column.type()) + "))";
        }
        String otherwise = defaultsByItself() || (wanted().isNullable() && !column.hasOwnDefault())
                ? "NULL"
                : wanted().isNullable() ? "if(" + isEmpty() + ", " + own + ", NULL)" : own;
        return "if(" + hasNoValue() + ", " + otherwise + ", " + value + ")";
    }

    /**
     * In the order in which they explain a value best.
     *
     * @param form null where only the plain spelling is read, and a null cannot be told from a field that is left out
     */
    List<Fault> checks(@Nullable Form form) {
        List<Fault> checks = new ArrayList<>();
        boolean mayBeEmpty = wanted().family().matches("Array|Map");
        if (column.isRequired() && !mayBeEmpty && !hasNoValue().equals("0")) {
            checks.add(fault(
                    wanted().isText() && layout.origin().isDelimited()
                            ? "(isNull(" + read() + ") AND NOT " + absent() + ")"
                            : hasNoValue(),
                    "has no value. Give it one, or make the column Nullable or give it a DEFAULT"));
        }
        if (column.hasOwnDefault() && !(defaultsByItself() && wanted().isChecked())) {
            boolean canTell = form != null
                    && canSpellDefault()
                    && !type.isNested()
                    && wanted().isChecked()
                    && !(wanted().isNullable() && layout.origin().isDelimited());
            if (!canTell) {
                checks.add(
                        fault(
                                wanted().isNullable()
                                                && (form != null
                                                        || layout.origin().isTyped())
                                        ? isEmpty()
                                        : hasNoValue(),
                                "is empty or left out. Strict reading cannot tell whether its DEFAULT applies. Give it a value or a null, which is \\N in CSV, or set strict to false"));
            }
        }
        ValueRule rule = rule(respelt());
        if (!rule.isExact().equals("1")) {
            boolean hasForm = form != null
                    && isText
                    && isFormGiven()
                    && !Form.of(wanted()).isEmpty();
            checks.add(new Fault(
                    column.name(),
                    subject(),
                    "NOT (" + rule.isExact() + " OR " + hasNoValue() + ")",
                    quotation(),
                    "is not " + Text.oneLine(rule.expected())
                            + (hasForm
                                    ? ", written with " + requireNonNull(form).description()
                                    : ""),
                    true,
                    form == null || openForms().isEmpty() ? null : otherForm(form)));
        }
        return checks;
    }

    private Fault.OtherForm otherForm(Form form) {
        return new Fault.OtherForm(
                text -> openForms().stream()
                        .filter(other -> other != form)
                        .map(other -> form == Form.UNSETTLED
                                ? ValueRule.of(wanted(), other.respell(wanted(), text, false))
                                        .isExact()
                                : other.settles(text, pointSettles()))
                        .collect(Collectors.joining(" OR ", "(", ")")),
                form == Form.UNSETTLED
                        ? "can be read in two ways, and no other row settles which. Set locale (--locale), such as to de-DE, en-GB or en-US"
                        : "is not written as other rows of this column are, which have " + form.description()
                                + ". Write them alike, or set locale (--locale) to say which rows are right");
    }

    private Fault fault(String fails, String complaint) {
        return new Fault(column.name(), subject(), fails, quotation(), complaint, false, null);
    }

    private String subject() {
        return "column " + Text.quote(column.name());
    }
}
