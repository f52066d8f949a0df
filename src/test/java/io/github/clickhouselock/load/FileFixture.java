package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.UUID;
import org.junit.jupiter.api.AfterEach;

/** For tests that load bodies into a table of their own making, and look at what became of the values. */
abstract class FileFixture extends LoadFixture {
    @AfterEach
    void nothingIsLeft() {
        assertThat(tables.leftovers()).isEmpty();
    }

    void table(String columns) {
        tables.sql("CREATE OR REPLACE TABLE {t}events (" + columns + ") ENGINE = MergeTree ORDER BY ()");
    }

    /** The rows, in the body's order and as SQL would spell them. */
    String rowsOf(LoadRequest request, LoadBody body) throws InterruptedException {
        loader.load(
                request.withMode(LoadMode.REPLACE_TABLE)
                        .withId(UUID.randomUUID().toString()),
                body);
        return tables.sql("SELECT * FROM {t}events SETTINGS max_threads = 1 FORMAT Values");
    }

    String rowsOf(String csv) throws InterruptedException {
        return rowsOf(into("events"), csv("a.csv", csv));
    }

    String rejection(LoadRequest request, LoadBody body) {
        Throwable failure = catchThrowable(
                () -> loader.load(request.withId(UUID.randomUUID().toString()), body));
        assertThat(failure).isInstanceOf(LoadRejectedException.class);
        return failure.getMessage();
    }

    String rejection(LoadBody body) {
        return rejection(into("events"), body);
    }

    String rejection(String csv) {
        return rejection(csv("a.csv", csv));
    }

    LoadBody parquet(String select) throws Exception {
        return LoadBody.bytes(tables.export(select + " FORMAT Parquet")).named("a.parquet");
    }
}
