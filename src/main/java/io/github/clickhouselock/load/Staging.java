package io.github.clickhouselock.load;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.read.BadData;
import io.github.clickhouselock.load.read.Format;
import io.github.clickhouselock.load.read.Reading;
import io.github.clickhouselock.load.read.ServerComplaint;
import io.github.clickhouselock.load.read.Upload;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Sql;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** Makes a workspace's tables, and fills them. Nothing here needs the table's lock, or touches the target. */
record Staging(Home home, Shape shape, Workspace workspace) {
    /** Without merges, each part keeps the hash by which it is known after a crash of the server. */
    private static final String UNMERGED =
            " SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0, non_replicated_deduplication_window = 0, parts_to_delay_insert = 100000, parts_to_throw_insert = 100000";
    /** ClickHouse checks this as an insert starts, so an upload that a proxy sends again is refused. */
    private static final String ONE_INSERT = ", max_parts_in_total = 1";

    private static final int UNKNOWN_FORMAT = 73;

    /** The head comes first, so that other tables without one are known to be left over. */
    void create() {
        String comment = " COMMENT " + Sql.literal(workspace.label().text());
        for (int i = 0; i < shape.tables().size(); i++) {
            Shape.Table table = shape.tables().get(i);
            // A Null target gets a real head, in which its rows can be counted.
            String engine = table.keepsRows() ? UNMERGED : i == 0 ? " ENGINE = MergeTree ORDER BY ()" + UNMERGED : "";
            home.server()
                    .execute("CREATE TABLE " + workspace.source(i).sql() + " AS "
                            + table.name().sql() + engine + (i == 0 ? ONE_INSERT : "") + comment);
        }
        for (int i = 0; i < shape.views().size(); i++) {
            Shape.View view = shape.views().get(i);
            home.server()
                    .execute("CREATE MATERIALIZED VIEW "
                            + workspace.table("v" + i).sql() + " TO "
                            + workspace.source(view.to()).sql() + " AS ("
                            + view.query().readingFrom(workspace.source(view.from())) + ")" + comment);
        }
    }

    void fill(String select, Map<String, String> usersSettings) {
        try {
            home.server()
                    .executeIn(
                            home.lockTable().database(),
                            "INSERT INTO " + workspace.headTable().sql() + " SELECT * FROM (\n" + select + "\n)",
                            UploadSettings.of(usersSettings, home.settings()));
        } catch (StoreException e) {
            throw blame(e, ServerComplaint.about(e.code(), Failures.serverMessage(e), row -> "row " + row));
        }
    }

    void fill(BodyReader reader, Format format, Reading reading) {
        Upload upload = Upload.of(reader, format, reading).orElse(null);
        if (upload == null) {
            return;
        }
        AtomicLong seen = new AtomicLong();
        try {
            home.server()
                    .insert(
                            workspace.headTable().sql() + upload.statement(),
                            UploadSettings.of(upload.settings(), home.settings()),
                            upload::writeTo,
                            () -> seen.getAndSet(reader.bytes()) != reader.bytes() || reader.isWaiting());
        } catch (StoreException e) {
            if (e.code() == UNKNOWN_FORMAT) {
                throw new IllegalArgumentException(
                        "ClickHouse cannot read the format " + Text.quote(format.name())
                                + "; use one such as CSVWithNames or JSONEachRow",
                        e);
            }
            throw blame(e, upload.explain(e.code(), Failures.serverMessage(e)));
        } finally {
            upload.close();
        }
    }

    private static RuntimeException blame(StoreException failure, Optional<String> faultOfData) {
        return faultOfData.isPresent() ? new BadData(faultOfData.get()) : failure;
    }
}
