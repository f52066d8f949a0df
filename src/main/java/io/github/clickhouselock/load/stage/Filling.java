package io.github.clickhouselock.load.stage;

import com.clickhouse.client.api.DataStreamWriter;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.load.read.Conversion;
import io.github.clickhouselock.load.read.Dialect;
import io.github.clickhouselock.load.read.Places;
import io.github.clickhouselock.load.read.Reading;
import io.github.clickhouselock.load.read.ServerComplaint;
import io.github.clickhouselock.load.read.Typed;
import io.github.clickhouselock.load.read.Upload;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.stage.KeptFields.Forms;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.Sql;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Fills a set of staging tables in one insert.
 *
 * @param mayReadDirectly whether to convert the rows as they arrive, which is faster, and throws {@code StartOver} unless all
 *     are plainly spelt
 */
record Filling(Staging staging, LoadOptions options, boolean mayReadDirectly) {

    /** Sends {@code INSERT INTO} with this rest, from the body. */
    private interface Sender {
        void send(String rest, Map<String, String> settings);
    }

    private LoadCatalog catalog() {
        return staging.catalog();
    }

    private List<Column> columnsOf(String from, Map<String, String> settings) {
        Map<String, String> all = new HashMap<>(settings);
        all.putAll(Conversion.settings());
        all.put("print_pretty_type_names", "0");
        all.put("describe_include_subcolumns", "0");
        return catalog()
                .server()
                .queryIn(
                        catalog().lockTable().database(),
                        "DESCRIBE " + from,
                        catalog().server().abilities().known(all),
                        row -> new Column(row.getString(1), row.getString(2), "", false));
    }

    /** Empty if it has no bad rows. */
    Optional<BadRows> fill(Member member, BodyReader reader) {
        Reading reading = options.reading(staging.graph(), Sql.literal(member.id()));
        String query = member.body.query();
        if (query != null) {
            return fill(query, reading);
        }
        try (Upload upload = Upload.of(member.unpack(reader), reading, this::columnsOf)) {
            AtomicLong seen = new AtomicLong();
            return upload.isEmpty()
                    ? Optional.empty()
                    : upload(
                            upload.dialect(),
                            reading,
                            upload::writeTo,
                            () -> seen.getAndSet(reader.bytes()) != reader.bytes() || reader.isWaiting(),
                            upload::places,
                            Forms.BY_ITS_ROWS);
        } catch (StoreException e) {
            throw blame(e, Places.ROWS);
        }
    }

    /** The same for several bodies. */
    Optional<BadRows> fill(Bundle bundle) {
        Reading reading = options.reading(staging.graph(), bundle.idOf(Reading.ROW));
        return new Filling(staging, options, mayReadDirectly && !reading.namesLoadId())
                .upload(
                        bundle.dialect(),
                        reading,
                        socket -> {
                            OutputStream out = bundle.dialect().begin(socket, reading);
                            for (ByteArrayOutputStream text : bundle.texts()) {
                                text.writeTo(out);
                            }
                        },
                        () -> false,
                        bundle::places,
                        bundle.isOfRecords() ? Forms.BY_OPTIONS : Forms.BY_EACH_BODY);
    }

    private Optional<BadRows> fill(String select, Reading reading) {
        try {
            if (!options.strict()) {
                staging.insert(staging.copy(0).sql() + " SELECT * FROM (\n" + select + "\n)", options.settings());
                return Optional.empty();
            }
            return convert(
                    isDirect -> Typed.ofQuery(select, reading, this::columnsOf, isDirect),
                    conversion -> conversion.query(select),
                    conversion -> " SELECT * FROM " + conversion.query(select),
                    staging::insert,
                    options.settings(),
                    () -> Places.ROWS,
                    Forms.BY_ITS_ROWS);
        } catch (StoreException e) {
            throw blame(e, Places.ROWS);
        }
    }

    private Optional<BadRows> upload(
            Dialect dialect,
            Reading reading,
            DataStreamWriter data,
            BooleanSupplier movesOn,
            Supplier<Places> places,
            Forms forms) {
        Map<String, String> forReading = new HashMap<>(dialect.settings());
        if (forms == Forms.BY_OPTIONS) {
            // A record is set aside by the number of its row, which only one parser counts right.
            forReading.put("input_format_parallel_parsing", "0");
        }
        Sender sender = (rest, settings) -> {
            try {
                catalog()
                        .server()
                        .insert(
                                catalog().lockTable().database(),
                                rest + dialect.format(),
                                staging.forInsert(settings),
                                data,
                                movesOn);
            } catch (StoreException e) {
                throw blame(e, places.get());
            }
        };
        if (!dialect.isChecked(reading)) {
            options.requireNoRules("The format " + Text.quote(String.valueOf(options.format())));
            sender.send(staging.copy(0).sql() + dialect.columns(), forReading);
            return Optional.empty();
        }
        return convert(
                isDirect -> dialect.conversion(reading, this::columnsOf, isDirect),
                Conversion::input,
                conversion -> "",
                sender,
                forReading,
                places,
                forms);
    }

    /**
     * @param direct what a direct read selects from
     * @param kept what follows the list of fields in the insert that keeps them
     */
    private Optional<BadRows> convert(
            Function<Boolean, Conversion> conversions,
            Function<Conversion, String> direct,
            Function<Conversion, String> kept,
            Sender sender,
            Map<String, String> forReading,
            Supplier<Places> places,
            Forms forms) {
        Map<String, String> settings = new HashMap<>(forReading);
        settings.putAll(Conversion.settings());
        if (mayReadDirectly) {
            Conversion conversion = conversions.apply(true);
            if (conversion.readsPlainly()) {
                sender.send(staging.copy(0).sql() + conversion.direct().insert(direct.apply(conversion)), settings);
                return Optional.empty();
            }
        }
        Conversion conversion = conversions.apply(false);
        KeptFields fields = new KeptFields(staging, conversion, options, forms);
        fields.create();
        sender.send(fields.table().sql() + conversion.keptFields() + kept.apply(conversion), settings);
        try {
            return fields.convert(places.get());
        } catch (StoreException e) {
            throw blame(e, places.get());
        }
    }

    private RuntimeException blame(StoreException failure, Places places) {
        String message = Failures.serverMessage(failure);
        if (failure.code() == ErrorCodes.UNKNOWN_FORMAT) {
            return new IllegalArgumentException(
                    "ClickHouse cannot read the format " + Text.quote(String.valueOf(options.format()))
                            + "; use one such as CSVWithNames or JSONEachRow",
                    failure);
        }
        if (mayReadDirectly
                && failure.code() == ErrorCodes.THROWN_ON_PURPOSE
                && message.contains("Exception: " + Conversion.NOT_PLAIN)) {
            return new Stager.StartOver();
        }
        return ServerComplaint.about(failure.code(), message, places::of)
                .<RuntimeException>map(bad -> bad)
                .orElse(failure);
    }
}
