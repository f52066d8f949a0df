package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Tells a fault of the data from a fault of the server, and puts it in the user's terms. */
public final class ServerComplaint {

    private static final Pattern LIBRARIES = Pattern.compile("(thrift|parquet|avro|arrow|orc)::");
    private static final Pattern CUT_REQUEST =
            Pattern.compile("^Code: 3[23]\\..*(HTTP chunk|Unexpected EOF|Cannot read all data\\. Bytes expected)");
    private static final Pattern ROW = Pattern.compile("\\(at row (\\d+)\\)");
    /** The server lists the columns up to the one that it could not read. */
    private static final Pattern COLUMN =
            Pattern.compile("(?s).*name: (.+?), +type: .*?ERROR|.*?value of key ([^)]+)\\)");

    private static final Pattern NOT_LIKE = Pattern.compile("ERROR: (text .*|garbage after .*)");

    private ServerComplaint() {}

    /** Empty if the data is not at fault. */
    public static Optional<BadData> about(int code, String message, LongFunction<String> placeOf) {
        if (message.contains("Too many partitions")) {
            return Optional.of(
                    new BadData(
                            "its rows fall into more partitions than ClickHouse takes in one insert. Split it, or raise the setting max_partitions_per_insert_block"));
        }
        boolean isOfLibrary =
                code == ErrorCodes.FROM_A_LIBRARY && LIBRARIES.matcher(message).find();
        if (!(ErrorCodes.OF_DATA.contains(code) || isOfLibrary)
                || CUT_REQUEST.matcher(message).find()) {
            return Optional.empty();
        }
        Matcher row = ROW.matcher(message);
        String cause = Text.oneLine(cause(message));
        if (!row.find()) {
            return Optional.of(new BadData(cause));
        }
        long number = Long.parseLong(row.group(1));
        return Optional.of(BadData.at(number, placeOf.apply(number), cause));
    }

    /** A field that the body lacks is its own fault. Any other error is one of the option. */
    static RuntimeException aboutExpression(StoreException failure, Mapping mapping, Layout layout) {
        String message = Failures.serverMessage(failure);
        String subject = "expression for column " + Text.quote(mapping.column().name());
        if (failure.code() == ErrorCodes.UNKNOWN_IDENTIFIER) {
            return new BadData("the " + subject + ", " + Text.quote(mapping.expression())
                    + ", names a field that it does not have. It has "
                    + layout.fields().stream()
                            .map(field -> Text.quote(field.label()))
                            .collect(Collectors.joining(", ")));
        }
        return ErrorCodes.OF_DATA.contains(failure.code())
                ? new IllegalArgumentException("The " + subject + " is wrong: " + Text.oneLine(cause(message)), failure)
                : failure;
    }

    private static String cause(String message) {
        Matcher notLike = NOT_LIKE.matcher(message);
        Matcher named = COLUMN.matcher(message);
        String column =
                named.lookingAt() ? "column '" + requireNonNullElse(named.group(1), named.group(2)) + "': " : "";
        if (message.contains("less columns than expected")) {
            return "it has too few fields";
        }
        if (message.contains("more columns than expected")) {
            return "it has too many fields, or text after a closing quote. Put a value that contains the separator in quotes";
        }
        if (notLike.find()) {
            return column + notLike.group(1);
        }
        String first = message.lines()
                .findFirst()
                .orElse("")
                .replaceFirst("^Code: \\d+\\. DB::\\w+: ", "")
                .replaceFirst("(: \\(while reading|: \\(at row|: [Ww]hile | \\(version ).*", "");
        String advice = first.contains("Unknown field")
                ? ". Correct it, or ignore it with the setting " + Names.SKIP_UNKNOWN + "=1"
                : "";
        return column + first.substring(0, Math.min(first.length(), 300)) + advice;
    }
}
