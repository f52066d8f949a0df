package io.github.clickhouselock.load.stage;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.load.read.Places;
import io.github.clickhouselock.load.read.Unpacked;
import io.github.clickhouselock.load.read.Upload;
import io.github.clickhouselock.load.run.Advance;
import io.github.clickhouselock.store.sql.Sql;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Uploads the records of a batch as one, and keeps the bad ones in the table of rejects under their offsets. */
public final class RecordUploader extends Uploader {
    private static final int SAMPLE_BYTES = 64 * 1024;

    private final List<Advance> advances;
    private final NavigableMap<Long, String> idFromRow = new TreeMap<>();
    private final NavigableMap<Long, Long> shifts = new TreeMap<>(Map.of(0L, 0L));
    private final List<TopicRecord> recordOfRow = new ArrayList<>();
    private final List<TopicRecord> flawed = new ArrayList<>();

    /** A record has a flaw that only the server has found, or is the first of more bad ones than may be left out. */
    public static final class BadRecord extends RuntimeException {
        private static final long serialVersionUID = 1L;

        private final transient TopicRecord record;
        private final boolean isOneTooMany;

        private BadRecord(TopicRecord record, boolean isOneTooMany) {
            this.record = record;
            this.isOneTooMany = isOneTooMany;
        }

        /** With its flaw. */
        public TopicRecord record() {
            return record;
        }

        public boolean isOneTooMany() {
            return isOneTooMany;
        }
    }

    public RecordUploader(Destination destination, Load load, List<Advance> advances) {
        super(destination, load);
        this.advances = advances;
    }

    @Override
    void stage(boolean mayReadDirectly) throws InterruptedException {
        Bundle bundle = bundle();
        if (flawed.size() > options.maxBadRows()) {
            throw new BadRecord(flawed.get(0), true);
        }
        Staging staging = head();
        BadRows bad = bundle.rows() == 0
                ? null
                : upload(bundle, staging, mayReadDirectly).orElse(null);
        List<Long> badRows = bad == null ? List.of() : bad.rows();
        if (bad != null && badRows.size() + flawed.size() > options.maxBadRows()) {
            BadRows.Problem first = bad.first();
            throw new BadRecord(recordOf(first.row()).flawed(first.complaint()), true);
        }
        if (staging.tally(0).rows() + badRows.size() != bundle.rows()) {
            throw new BadData(
                    "ClickHouse read another number of rows than its records have. End no record in a backslash, and use maxBadRows in place of input_format_allow_errors_num");
        }
        if (bad != null) {
            bad.copyTo(forRejects(), workspace().load(), bundle.idOf("row"));
        }
        if (!flawed.isEmpty()) {
            keepFlawed(forRejects());
        }
        tally(badRows);
    }

    private TopicRecord recordOf(long row) {
        return recordOfRow.get((int) row - 1);
    }

    private Bundle bundle() {
        var text = new ByteArrayOutputStream();
        var rows = new ByteArrayOutputStream();
        try (Upload reader = reader(new byte[0])) {
            for (Advance advance : advances) {
                idFromRow.put(recordOfRow.size() + 1L, advance.id());
                for (TopicRecord record : advance.records()) {
                    rows.reset();
                    int count = rowsOf(record, reader, rows);
                    if (count > 0) {
                        text.writeBytes(rows.toByteArray());
                    }
                    IntStream.range(0, count).forEach(row -> addRowOf(record));
                }
            }
        }
        // The first rows show how the keys of JSON are spelt.
        try (Upload reader = reader(Arrays.copyOf(text.toByteArray(), Math.min(text.size(), SAMPLE_BYTES)))) {
            return new Bundle(
                    reader.dialect(),
                    List.of(text),
                    recordOfRow.size(),
                    idFromRow,
                    new Places(shifts, Long.MAX_VALUE),
                    true);
        }
    }

    private Upload reader(byte[] sample) {
        return Upload.ofText(
                new Unpacked(new ByteArrayInputStream(sample), "", options.format(), null),
                options.reading(graph, "''"));
    }

    private int rowsOf(TopicRecord record, Upload reader, ByteArrayOutputStream out) {
        if (record.flaw() != null) {
            flawed.add(record);
            return 0;
        }
        try {
            return reader.copyRows(record.value(), out);
        } catch (BadData bad) {
            flawed.add(record.flawed(bad.complaint()));
            return 0;
        }
    }

    private void addRowOf(TopicRecord record) {
        recordOfRow.add(record);
        long row = recordOfRow.size();
        if (record.offset() - row != shifts.lastEntry().getValue()) {
            shifts.put(row, record.offset() - row);
        }
    }

    private Optional<BadRows> upload(Bundle bundle, Staging staging, boolean mayReadDirectly) {
        try {
            return new Filling(staging, options, mayReadDirectly).fill(bundle);
        } catch (BadData bad) {
            requireSameGraph();
            throw bad.row() < 1 || bad.row() > bundle.rows()
                    ? bad
                    : new BadRecord(recordOf(bad.row()).flawed(bad.complaint()), false);
        }
    }

    private void keepFlawed(Staging rejects) {
        String target = Sql.literal(TargetNames.qualified(workspace().load().target()));
        rejects.insert(
                rejects.copy(0).sql() + " (target, id, line, reason, text) SELECT " + target + ", untuple(arrayJoin("
                        + flawed.stream()
                                .map(record ->
                                        "(" + Sql.literal(record.partition().id()) + ", " + record.offset() + ", "
                                                + Sql.literal(requireNonNull(record.flaw())) + ", unhex('"
                                                + HexFormat.of().formatHex(record.value()) + "'))")
                                .collect(Collectors.joining(", ", "[", "]"))
                        + "))",
                Map.of());
    }

    private void tally(List<Long> badRows) {
        Map<String, Long> all = byId(recordOfRow.stream());
        Map<String, Long> bad = byId(badRows.stream().map(this::recordOf));
        Map<String, Long> unread = byId(flawed.stream());
        for (Advance advance : advances) {
            long leftOut = bad.getOrDefault(advance.id(), 0L);
            advance.tallied(
                    all.getOrDefault(advance.id(), 0L) - leftOut, leftOut + unread.getOrDefault(advance.id(), 0L));
        }
    }

    private static Map<String, Long> byId(Stream<TopicRecord> records) {
        return records.collect(Collectors.groupingBy(TopicRecord::partition, Collectors.counting())).entrySet().stream()
                .collect(Collectors.toMap(each -> each.getKey().id(), Map.Entry::getValue));
    }
}
