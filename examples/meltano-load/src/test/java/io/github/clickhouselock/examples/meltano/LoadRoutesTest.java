package io.github.clickhouselock.examples.meltano;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockTimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class LoadRoutesTest {
    private final Warehouse warehouse = new Warehouse();

    @Test
    void copiesWithoutTheLockButAdvancesTheBookmarkOnlyWithIt() throws Exception {
        try (var loader = new Loader(warehouse, "4s")) {
            warehouse.receiveOrders(15);
            try (var meltano = new MeltanoStateWrite(warehouse, loader.stateId())) {
                meltano.complete(10, 7);
                assertThatThrownBy(() -> loader.load().get()).hasRootCauseInstanceOf(LockTimeoutException.class);
                assertThat(warehouse.loaded()).isEqualTo("5 orders, 11 to 15");
                assertThat(warehouse.bookmarks()).isEqualTo("orders 10, customers 7");
            }

            loader.load().get();

            assertThat(warehouse.loaded()).isEqualTo("5 orders, 11 to 15");
            assertThat(warehouse.bookmarks()).isEqualTo("orders 15, customers 7");
        }
    }

    @Test
    void startsABookmarkAndNeverMovesItBack() {
        var bookmark = new Bookmark(warehouse::query, "dev:tap-to-target");
        assertThat(bookmark.read()).isZero();

        bookmark.advanceTo(20);
        bookmark.advanceTo(15);

        assertThat(bookmark.read()).isEqualTo(20);
    }
}
