package io.github.clickhouselock.examples.meltano;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockTimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class LoadRoutesTest {
    @Test
    void staysOutWhileMeltanoRunsThenLoadsOnlyWhatIsNew() throws Exception {
        var warehouse = new Warehouse();
        try (var loader = new Loader(warehouse, "4s")) {
            warehouse.receiveOrders(10);
            try (var meltano = new MeltanoRun(warehouse, loader.stateId())) {
                assertThatThrownBy(() -> loader.load().get()).hasRootCauseInstanceOf(LockTimeoutException.class);
                assertThat(warehouse.loaded()).isEqualTo("0 rows, 0 orders");
                warehouse.query(Warehouse.COPY_NEW_ORDERS);
            }
            warehouse.receiveOrders(5);

            loader.load().get();

            assertThat(warehouse.loaded()).isEqualTo("15 rows, 15 orders");
        }
    }
}
