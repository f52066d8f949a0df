package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.read.Conversion;
import io.github.clickhouselock.load.read.Fault;
import io.github.clickhouselock.load.read.Places;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The first bad rows of a body, in a table of its workspace: one more than may be left out, and at least those that are listed. */
record BadRows(Staging staging, List<Fault> faults, Places places) {
    static final String COLUMNS = "row UInt64, faults Array(Tuple(UInt32, String)), text String";
    static final int MOST_LISTED = 100;

    private static final int LONGEST_QUOTATION = 60;

    /** {@code complaint} names the column. */
    record Problem(long row, String complaint) {}

    private record Found(long row, Fault fault, String value, boolean hasOtherForm) {}

    private TableName table() {
        return staging.scratch(Staging.Scratch.BAD_ROWS);
    }

    long count() {
        return staging.rowsOf(table());
    }

    /** Each with its line, its column and its cause. */
    List<String> problems() {
        return read(false).stream().map(this::placed).toList();
    }

    private String placed(Problem problem) {
        return places.of(problem.row()) + ": " + problem.complaint();
    }

    Problem first() {
        return read(false).get(0);
    }

    /** Their numbers. */
    List<Long> rows() {
        return staging.catalog().server().query("SELECT toInt64(row) FROM " + table().sql(), row -> row.getLong(1));
    }

    /** Why the load cannot go on without them; empty if it can. */
    Optional<String> objection(long most) {
        Optional<String> ofForm =
                most == 0 ? Optional.empty() : read(true).stream().findFirst().map(this::placed);
        if (ofForm.isPresent() || count() <= most) {
            return ofForm;
        }
        return Optional.of(problems().get(0)
                + (most == 0 ? "" : ". It has more bad rows than the " + most + " that maxBadRows allows"));
    }

    // A value can fail several checks, of which the first explains it best.
    private List<Problem> read(boolean onlyOtherForms) {
        Map<List<Object>, Problem> byCell = new LinkedHashMap<>();
        for (Found found : staging.catalog()
                .server()
                .queryIn(
                        staging.catalog().lockTable().database(),
                        "SELECT toInt64(row), fault.1, hex(leftUTF8(fault.2, " + LONGEST_QUOTATION + ")), toUInt8("
                                + hasOtherForm() + ") AS other FROM " + table().sql()
                                + " ARRAY JOIN faults AS fault WHERE other >= " + (onlyOtherForms ? 1 : 0)
                                + " ORDER BY row, fault.1 LIMIT " + 3 * MOST_LISTED,
                        settings(),
                        row -> new Found(
                                row.getLong(1),
                                faults.get(row.getInt(2)),
                                Sql.fromHex(row.getString(3)),
                                row.getInt(4) == 1))) {
            byCell.putIfAbsent(
                    List.of(found.row(), found.fault().subject()),
                    new Problem(found.row(), found.fault().reason(found.value(), found.hasOtherForm())));
        }
        return byCell.values().stream().limit(MOST_LISTED).toList();
    }

    /** For the faults that occur, since each makes the query larger. */
    private String hasOtherForm() {
        return staging
                .catalog()
                .server()
                .query("SELECT DISTINCT arrayJoin(faults).1 FROM " + table().sql(), row -> row.getInt(1))
                .stream()
                .flatMap(fault -> Stream.ofNullable(faults.get(fault).otherForm())
                        .map(other -> " OR (fault.1 = " + fault + " AND "
                                + other.fits().apply("fault.2") + ")"))
                .collect(Collectors.joining("", "0", ""));
    }

    private Map<String, String> settings() {
        Map<String, String> settings = staging.forReadingOwnTables();
        settings.putAll(staging.catalog().server().abilities().known(Conversion.settings()));
        return settings;
    }

    /** Stages them for the table of rejects, each with its first fault. {@code id} is SQL, and may depend on the {@code row}. */
    void copyTo(Staging rejects, Load load, String id) {
        rejects.insert(
                rejects.copy(0).sql() + " (target, id, line, `column`, value, reason, text) SELECT "
                        + Sql.literal(TargetNames.qualified(load.target())) + ", "
                        + id + ", " + places.sql("row") + ", " + ofFault(Fault::column) + ", faults[1].2, "
                        + ofFault(fault -> (fault.quotes() ? "The value " : "The column ") + fault.complaint())
                        + ", text FROM " + table().sql(),
                staging.forReadingOwnTables());
    }

    private String ofFault(Function<Fault, String> text) {
        return faults.stream().map(text).map(Sql::literal).collect(Collectors.joining(", ", "[", "][faults[1].1 + 1]"));
    }
}
