package io.github.clickhouselock.load;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.read.BadData;
import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.load.read.Conversion;
import io.github.clickhouselock.load.read.Places;
import io.github.clickhouselock.load.read.Reading;
import io.github.clickhouselock.load.read.ServerComplaint;
import io.github.clickhouselock.load.read.Typed;
import io.github.clickhouselock.load.read.Unpacked;
import io.github.clickhouselock.load.read.Upload;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Failures;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Fills a set of staging tables with one body's rows.
 *
 * @param mayReadDirectly whether to convert the rows as they arrive, which is faster, and throws {@link NotPlain} unless all
 *     are plainly spelt
 */
record Filling(Staging staging, LoadRequest request, Member member, boolean mayReadDirectly) {
    private static final int UNKNOWN_FORMAT = 73;

    /** The body must be read again, into new tables. */
    static final class NotPlain extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    /** Sends {@code INSERT INTO} with this rest, from the body. */
    private interface Sender {
        void send(String rest, Map<String, String> settings);
    }

    private Home home() {
        return staging.home();
    }

    private Reading reading() {
        return new Reading(
                staging.shape().columns(),
                request.strict,
                request.settings,
                request.locale,
                request.expressions,
                member.id);
    }

    private List<Column> columnsOf(String from, Map<String, String> settings) {
        Map<String, String> all = new HashMap<>(settings);
        all.putAll(Conversion.settings());
        all.put("print_pretty_type_names", "0");
        all.put("describe_include_subcolumns", "0");
        return home().server()
                .queryIn(
                        home().lockTable().database(),
                        "DESCRIBE " + from,
                        home().server().abilities().known(all),
                        row -> new Column(row.getString(1), row.getString(2), "", false));
    }

    /** Empty if it has no bad rows. */
    Optional<BadRows> fill(BodyReader reader) {
        String query = member.body.query;
        return query != null ? fill(query) : upload(reader);
    }

    private Optional<BadRows> fill(String select) {
        try {
            if (!request.strict) {
                staging.insert(staging.copy(0).sql() + " SELECT * FROM (\n" + select + "\n)", request.settings);
                return Optional.empty();
            }
            return convert(
                    isDirect -> Typed.ofQuery(select, reading(), this::columnsOf, isDirect),
                    conversion -> conversion.query(select),
                    conversion -> " SELECT * FROM " + conversion.query(select),
                    staging::insert,
                    request.settings,
                    () -> Places.ROWS);
        } catch (StoreException e) {
            throw blame(e, Places.ROWS);
        }
    }

    private Optional<BadRows> upload(BodyReader reader) {
        Reading reading = reading();
        try (Upload upload = Upload.of(
                new Unpacked(reader, member.body.name, request.format, member.body.charsetOnceUnpacked()),
                reading,
                this::columnsOf)) {
            if (upload.isEmpty()) {
                return Optional.empty();
            }
            AtomicLong seen = new AtomicLong();
            Sender sender = (rest, settings) -> {
                try {
                    home().server()
                            .insert(
                                    home().lockTable().database(),
                                    rest + upload.format(),
                                    UploadSettings.of(settings, home().server().abilities()),
                                    upload::writeTo,
                                    () -> seen.getAndSet(reader.bytes()) != reader.bytes() || reader.isWaiting());
                } catch (StoreException e) {
                    throw blame(e, upload.places());
                }
            };
            if (!upload.isChecked()) {
                request.requireNoRules("The format " + Text.quote(String.valueOf(request.format)));
                sender.send(staging.copy(0).sql() + upload.columns(), upload.settings());
                return Optional.empty();
            }
            return convert(
                    isDirect -> upload.conversion(this::columnsOf, isDirect),
                    Conversion::input,
                    conversion -> "",
                    sender,
                    upload.settings(),
                    upload::places);
        } catch (StoreException e) {
            throw blame(e, Places.ROWS);
        }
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
            Supplier<Places> places) {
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
        KeptFields fields = new KeptFields(staging, conversion, request);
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
        if (failure.code() == UNKNOWN_FORMAT) {
            return new IllegalArgumentException(
                    "ClickHouse cannot read the format " + Text.quote(String.valueOf(request.format))
                            + "; use one such as CSVWithNames or JSONEachRow",
                    failure);
        }
        if (mayReadDirectly
                && failure.code() == Failures.THROWN_ON_PURPOSE
                && message.contains("Exception: " + Conversion.NOT_PLAIN)) {
            return new NotPlain();
        }
        return ServerComplaint.about(failure.code(), message, places::of)
                .<RuntimeException>map(BadData::new)
                .orElse(failure);
    }
}
