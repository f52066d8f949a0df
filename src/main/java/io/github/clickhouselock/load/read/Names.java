package io.github.clickhouselock.load.read;

import io.github.clickhouselock.internal.Text;
import java.text.Normalizer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the column that each of a body's names stands for, however it is spelt. */
final class Names {
    static final String SKIP_UNKNOWN = "input_format_skip_unknown_fields";

    private static final int MOST_LISTED = 30;
    private static final Pattern BETWEEN_WORDS = Pattern.compile("[\\s\\u00a0_.-]");

    private final Reading reading;
    /** From the strictest likeness to the loosest. */
    private final List<UnaryOperator<String>> spellings =
            List.of(name -> name, name -> name.toLowerCase(Locale.ROOT), Names::bare);

    private final List<Map<String, List<Column>>> columns;

    Names(Reading reading) {
        this.reading = reading;
        columns = spellings.stream()
                .map(spelling -> reading.unmapped().stream()
                        .collect(Collectors.groupingBy(column -> spelling.apply(column.name()))))
                .toList();
    }

    /** The same for {@code Order Id}, {@code orderId} and {@code order_id}. */
    private static String bare(String name) {
        return BETWEEN_WORDS
                .matcher(Normalizer.normalize(name, Normalizer.Form.NFC).toLowerCase(Locale.ROOT))
                .replaceAll("");
    }

    private List<Column> candidates(String label) {
        return IntStream.range(0, spellings.size())
                .mapToObj(i -> columns.get(i).getOrDefault(spellings.get(i).apply(label), List.of()))
                .filter(alike -> !label.isEmpty() && !alike.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    @Nullable
    Column columnOf(String label) {
        List<Column> alike = candidates(label);
        return alike.size() == 1 ? alike.get(0) : null;
    }

    boolean knows(String label) {
        return !candidates(label).isEmpty() || reading.isRead(label);
    }

    /** Why a body with these names does not fit, in words that continue "the header". */
    Optional<String> misfit(List<String> labels) {
        Map<Column, String> seen = new HashMap<>();
        Set<String> read = new HashSet<>();
        for (String label : labels) {
            List<Column> alike = candidates(label);
            if (alike.size() > 1) {
                return Optional.of(" has " + Text.quote(label) + ", which could be any of " + list(alike)
                        + ". Spell it as its column is");
            }
            String earlier = alike.isEmpty()
                    ? (reading.isRead(label) && !read.add(label) ? label : null)
                    : seen.put(alike.get(0), label);
            if (earlier != null) {
                return Optional.of(" has " + Text.quote(label)
                        + (earlier.equals(label) ? " twice" : " and " + Text.quote(earlier) + " for one column")
                        + "; remove one");
            }
        }
        List<Column> absent = reading.unmapped().stream()
                .filter(column -> !seen.containsKey(column))
                .toList();
        for (String label : labels) {
            if (!label.isEmpty() && !knows(label) && !reading.isOn(SKIP_UNKNOWN)) {
                return Optional.of(" has " + Text.quote(label) + ", which is not a column that the table takes"
                        + advice(label, absent));
            }
        }
        List<Column> missing = absent.stream().filter(Column::isRequired).toList();
        return reading.strict() && !missing.isEmpty()
                ? Optional.of(" lacks " + list(missing)
                        + ". Add it, fill it with column.<name> (--column), or give that column a DEFAULT")
                : Optional.empty();
    }

    /** Ignoring a misspelt column would leave it empty, so that is not advised. */
    private String advice(String label, List<Column> absent) {
        return absent.stream()
                .filter(column -> isNear(bare(label), bare(column.name())))
                .findFirst()
                .map(column -> "; did you mean " + Text.quote(column.name()) + "? Correct it, or map it with column."
                        + Text.oneLine(column.name()) + " (--column)")
                .orElse(" (" + list(reading.columns())
                        + "). Correct it, map it with column.<name> (--column), or ignore it with the setting "
                        + SKIP_UNKNOWN + "=1");
    }

    /** Whether they differ in one place only, by two letters at most. */
    private static boolean isNear(String one, String other) {
        int shorter = Math.min(one.length(), other.length());
        int same = 0;
        while (same < shorter && one.charAt(same) == other.charAt(same)) {
            same++;
        }
        for (int i = 1; same < shorter && one.charAt(one.length() - i) == other.charAt(other.length() - i); i++) {
            same++;
        }
        return same >= Math.max(1, Math.min(2, shorter - 2)) && Math.max(one.length(), other.length()) - same <= 2;
    }

    static String list(List<Column> columns) {
        return columns.stream()
                        .limit(MOST_LISTED)
                        .map(column -> Text.quote(column.name()))
                        .collect(Collectors.joining(", "))
                + (columns.size() > MOST_LISTED ? " and more" : "");
    }
}
