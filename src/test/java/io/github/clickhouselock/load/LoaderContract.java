package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.github.clickhouselock.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What a load does when nothing fails, under each protocol. */
abstract class LoaderContract extends LoadFixture {
    @AfterEach
    void nothingIsLeft() {
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void anIdIsAppendedOnceAndOtherContentUnderItIsRejectedUntilItIsForgotten() throws Exception {
        tables.with(EVENTS);

        assertThat(append("a.csv", 0, 5)).isEqualTo(new LoadResult(false, 5));
        assertThat(append("a.csv", 0, 5)).isEqualTo(new LoadResult(true, 0));
        assertThatThrownBy(() -> append("a.csv", 5, 8))
                .isInstanceOf(LoadRejectedException.class)
                .hasMessageContaining("id of its own");
        assertThat(ledger())
                .extracting(LoadRecord::outcome, LoadRecord::rows)
                .containsExactly(tuple(LoadRecord.Outcome.LOADED, 5L), tuple(LoadRecord.Outcome.REJECTED, 0L));
        assertThat(ledger().get(0).digest()).isEqualTo(Text.sha256(events(0, 5)));

        assertThat(loader.forget(tables.name("events"), "a.csv")).isTrue();
        assertThat(loader.forget(tables.name("events"), "a.csv")).isFalse();
        append("a.csv", 5, 8);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 8));
    }

    @Test
    void aReplacementTakesItsOwnPartitionsOrAllAndACorrectionIsLoaded() throws Exception {
        tables.with(EVENTS, "INSERT INTO {t}events VALUES (100, '2025-01-01', ''), (101, '2024-12-01', '')");
        LoadRequest months = into("events").withMode(LoadMode.REPLACE_PARTITIONS);

        loader.load(months, csv("a.csv", events(0, 4)));
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 3, 101);
        assertThat(loader.load(months, csv("a.csv", events(0, 4))).skipped()).isTrue();
        loader.load(months, csv("a.csv", events(6, 7)));
        assertThat(tables.numbers("events")).containsExactly(1, 3, 6, 101);
        loader.load(months, csv("empty.csv", ""));
        assertThatThrownBy(() -> loader.load(months.withMode(LoadMode.REPLACE_TABLE), csv("b.csv", events(0, 0))))
                .hasMessageContaining("would erase");
        assertThat(tables.numbers("events")).containsExactly(1, 3, 6, 101);

        loader.load(months.withMode(LoadMode.REPLACE_TABLE), csv("b.csv", events(8, 9)));
        assertThat(tables.numbers("events")).containsExactly(8);
    }

    @Test
    void nodesThatAreHandedTheSameFilesLoadEachOnceIntoTheTableAndItsViews() throws Exception {
        tables.with(EVENTS).withViews();
        List<CompletableFuture<LoadResult>> loads = new ArrayList<>();
        for (Loader node : List.of(loader, db.closing(new Loader(db.client("b"))))) {
            for (int file : range(0, 3)) {
                loads.add(inBackground(() ->
                        node.load(into("events"), csv(file + ".csv", events(10 * file, 10 * file + 10)))));
            }
        }

        assertThat(loads.stream().map(CompletableFuture::join).filter(LoadResult::skipped))
                .hasSize(3);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 30)).isEqualTo(tables.numbers("copy"));
        assertThat(tables.sql("SELECT sum(c) FROM {t}total")).isEqualTo("30");
    }
}
