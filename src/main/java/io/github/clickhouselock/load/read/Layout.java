package io.github.clickhouselock.load.read;

import io.github.clickhouselock.load.model.BadData;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a body, and the columns that they belong to.
 *
 * @param separator of a delimited file
 * @param hasHeader whether the labels are those of a header line
 */
record Layout(Origin origin, List<Field> fields, char separator, boolean hasHeader) {
    private static final int MOST_FIELDS = 1_000;

    enum Origin {
        CSV,
        TSV,
        JSON,
        PARQUET,
        QUERY;

        boolean isDelimited() {
            return this == CSV || this == TSV;
        }

        boolean isTyped() {
            return this == PARQUET || this == QUERY;
        }
    }

    /**
     * One field.
     *
     * @param label its name in the body
     * @param type that it is read as
     * @param column null if it fills none by itself
     */
    record Field(String label, Type type, @Nullable Column column) {
        /** Of a text format. A value is read as text, so that the rules see it as it was written. */
        static Field ofText(String label, @Nullable Column column, Origin origin) {
            if (column == null) {
                return new Field(label, Type.TEXT, null);
            }
            Type type = column.parsed();
            return new Field(
                    label,
                    !type.isChecked() ? type : origin == Origin.JSON ? type.withLeaves(Type.TEXT) : Type.TEXT,
                    column);
        }
    }

    /** The time that ClickHouse takes to plan the rules grows faster than their number. */
    static void requireFewEnough(int fields, Reading reading) {
        if (reading.strict() && fields > MOST_FIELDS) {
            throw new BadData("it has " + fields + " columns, and a load checks up to " + MOST_FIELDS
                    + ". That is the loader's limit, and no fault of the file. With strict=false it loads unchecked");
        }
    }

    /** By which ClickHouse reads it. JSON and Parquet go by names, and the others by position. */
    String nameOf(int field) {
        Field found = fields.get(field);
        if (origin == Origin.JSON || origin == Origin.PARQUET) {
            return found.label();
        }
        return found.column() != null ? found.column().name() : "__field" + field;
    }
}
