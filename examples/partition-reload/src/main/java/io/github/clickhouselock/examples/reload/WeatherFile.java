package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** The source: one CSV line a day. Seattle weather from NOAA (public domain), as prepared by vega-datasets. */
record WeatherFile(List<Day> days) {
    private static final int BATCH_DAYS = 16;

    record Day(List<String> fields) {
        String month() {
            return fields.get(0).substring(0, "yyyy-MM".length());
        }

        BigDecimal precipitation() {
            return new BigDecimal(fields.get(1));
        }
    }

    record Batch(List<Day> days) {}

    static WeatherFile read() {
        try (InputStream in = Objects.requireNonNull(WeatherFile.class.getResourceAsStream("/seattle-weather.csv"))) {
            return new WeatherFile(new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .skip(1)
                    .map(line -> new Day(List.of(line.split(",", -1))))
                    .toList());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    List<String> months() {
        return days.stream().map(Day::month).distinct().toList();
    }

    List<Batch> batches(String month) {
        List<Day> wanted =
                days.stream().filter(day -> day.month().equals(month)).toList();
        return IntStream.iterate(0, start -> start < wanted.size(), start -> start + BATCH_DAYS)
                .mapToObj(start -> new Batch(wanted.subList(start, Math.min(start + BATCH_DAYS, wanted.size()))))
                .toList();
    }

    /** What a faithful copy of this file adds up to. */
    Totals totals() {
        BigDecimal precipitation = days.stream().map(Day::precipitation).reduce(BigDecimal.ZERO, BigDecimal::add);
        return new Totals(days.size(), days.size(), precipitation.doubleValue());
    }
}
