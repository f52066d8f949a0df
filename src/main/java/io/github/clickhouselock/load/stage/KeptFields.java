package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.read.Conversion;
import io.github.clickhouselock.load.read.Form;
import io.github.clickhouselock.load.read.Places;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A body's fields in a table of the workspace, where all rows can be looked at before any is converted. */
record KeptFields(Staging staging, Conversion conversion, LoadOptions options, Forms settled) {
    /** What settles the form of a column's numbers or dates, where the options do not. */
    enum Forms {
        BY_ITS_ROWS,
        /** The rows are of several bodies, and those of one say nothing of another's. */
        BY_EACH_BODY,
        /** Nothing does. */
        BY_OPTIONS
    }

    /** Most columns show their form at once, and then spare a look at the other rows. */
    private static final int FIRST_ROWS = 20_000;

    TableName table() {
        return staging.scratch(Staging.Scratch.FIELDS);
    }

    void create() {
        staging.createScratch(Staging.Scratch.FIELDS, conversion.keptColumns());
    }

    /** Puts the good rows into the staging tables. Empty if there are no others. */
    Optional<BadRows> convert(Places places) {
        long rows = staging.rowsOf(table());
        List<String> looks = new ArrayList<>(List.of("(SELECT * FROM " + table().sql() + " LIMIT " + FIRST_ROWS + ")"));
        if (rows > FIRST_ROWS) {
            looks.add(table().sql());
        }
        List<Integer> irregular = new ArrayList<>();
        looks.forEach(from -> findIrregular(from, irregular));
        Map<Integer, Form> forms = new HashMap<>();
        if (settled == Forms.BY_OPTIONS) {
            // A plain value must mean the same whatever other records its batch has.
            irregular.stream()
                    .filter(column -> !conversion.openForms(column).isEmpty())
                    .forEach(column -> forms.put(column, Form.UNSETTLED));
        } else {
            looks.forEach(from -> survey(from, irregular, forms));
        }
        if (settled == Forms.BY_EACH_BODY && !forms.isEmpty()) {
            throw new Stager.Apart();
        }
        Conversion.Settled rules = conversion.settled(irregular, forms);
        staging.insert(
                staging.copy(0).sql() + rules.insert(table().sql()),
                settings(staging.graph().keepsOrder()));
        Optional<BadRows> bad = Optional.empty();
        if (staging.tally(0).rows() < rows && !rules.faults().isEmpty()) {
            staging.createScratch(Staging.Scratch.BAD_ROWS, BadRows.COLUMNS);
            staging.insert(
                    staging.scratch(Staging.Scratch.BAD_ROWS).sql() + " " + rules.badRows(table().sql()) + " LIMIT "
                            + Math.max(options.maxBadRows() + 1, BadRows.MOST_LISTED),
                    settings(true));
            bad = Optional.of(new BadRows(staging, rules.faults(), places)).filter(found -> found.count() > 0);
        }
        staging.catalog().drop(table(), true);
        return bad;
    }

    /** Only these columns need the larger rules, which take the server long to prepare. */
    private void findIrregular(String from, List<Integer> irregular) {
        List<Integer> open = conversion.columns().stream()
                .filter(column -> !irregular.contains(column))
                .toList();
        if (!open.isEmpty()) {
            Iterator<Long> found = numbers(conversion.irregularities(from, open));
            open.stream().filter(column -> found.next() > 0).forEachOrdered(irregular::add);
        }
    }

    /** Counts the rows that speak for each form of the columns that are still open. Those of the rarer form then fail. */
    private void survey(String from, List<Integer> irregular, Map<Integer, Form> forms) {
        List<Integer> open = irregular.stream()
                .filter(column -> !conversion.openForms(column).isEmpty() && !forms.containsKey(column))
                .toList();
        if (open.isEmpty()) {
            return;
        }
        Iterator<Long> counts = numbers(conversion.survey(from, open));
        for (int column : open) {
            long most = 0;
            for (Form form : conversion.openForms(column)) {
                long count = counts.next();
                if (count > most) {
                    most = count;
                    forms.put(column, form);
                }
            }
        }
    }

    private Iterator<Long> numbers(String query) {
        LoadCatalog catalog = staging.catalog();
        String text = catalog.server()
                .queryIn(
                        catalog.lockTable().database(),
                        query,
                        catalog.server().abilities().known(settings(false)),
                        row -> row.getString(1))
                .get(0);
        return Stream.of(text.split(" ", -1)).map(Long::valueOf).iterator();
    }

    /** One thread reads the rows in the body's order. */
    private Map<String, String> settings(boolean inOrder) {
        Map<String, String> settings = staging.forReadingOwnTables();
        settings.putAll(options.settings());
        settings.putAll(Conversion.settings());
        if (inOrder) {
            settings.put("max_threads", "1");
        }
        return settings;
    }
}
