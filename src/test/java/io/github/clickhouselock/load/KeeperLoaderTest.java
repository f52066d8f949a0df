package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warehouse;
import io.github.clickhouselock.testkit.LocalCluster;
import java.util.List;
import org.junit.jupiter.api.Test;

class KeeperLoaderTest extends LoaderContract {
    @Override
    Fixture fixture() {
        return new Fixture(Protocol.KEEPER);
    }

    @Test
    void aTableThatIsADifferentOneOnEachServerIsRefused() throws Exception {
        LocalCluster cluster = Fixture.cluster();
        tables.with(Warehouse.EVENTS);
        Loader ofBoth = db.closing(
                new Loader(db.closing(db.builder(cluster.serverUrl(db.database)).build())));
        ofBoth.load(into("events"), csv("a.csv", Warehouse.events(0, 2)));
        cluster.server(1).query(Warehouse.EVENTS.replace("{t}", db.database + "." + tables.name("")));

        for (String url : List.of(cluster.server(1).url(), cluster.serverUrl(db.database))) {
            Loader other = db.closing(new Loader(db.closing(db.builder(url).build())));
            assertThatThrownBy(() -> other.load(into("events"), csv("a.csv", Warehouse.events(0, 2))))
                    .isInstanceOfSatisfying(
                            LockStoreException.class,
                            e -> assertThat(e.isRetryable()).isFalse())
                    .hasMessageContaining("table on each");
        }
        assertThat(cluster.server(1).query("SELECT count() FROM " + db.database + "." + tables.name("events")))
                .isEqualTo("0");
    }
}
