package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warehouse;
import io.github.clickhouselock.testkit.LocalClickHouse;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class LoadGrantsTest {
    private static LocalClickHouse server;

    @BeforeAll
    static void start() {
        server = LocalClickHouse.start("<max_partition_size_to_drop>10</max_partition_size_to_drop>");
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, server);

    private final Warehouse tables = new Warehouse(db).with(Warehouse.EVENTS);
    private final LoadRequest request = LoadRequest.into(tables.name("events"));
    private final LoadBody file = LoadBody.text(Warehouse.events(0, 4)).named("a.csv");

    private Loader as(String user) {
        return db.closing(
                new Loader(db.closing(db.builder(server.url()).username(user).build())));
    }

    @Test
    void aProfileThatDefersInsertsAndCutsResultsChangesNothing() throws Exception {
        tables.withViews();
        assertThat(as("hostile").load(request, file).rows()).isEqualTo(4);
        assertThat(as("hostile").load(request, file).skipped()).isTrue();
        assertThat(tables.numbers("copy")).isEqualTo(Warehouse.range(0, 4));
        assertThat(as("reader").list(tables.name("events"), "")).hasSize(1);
    }

    @Test
    void aMissingGrantAndAPartitionTooLargeToReplaceAreNamedBeforeTheCommit() throws Exception {
        as("default").load(request, file);

        assertThatThrownBy(() -> as("no_kill").load(request.withId("b"), file))
                .hasMessageContainingAll("GRANT", "CREATE TABLE", "_load_");
        assertThatThrownBy(() -> as("default").load(request.withId("b").withMode(LoadMode.REPLACE_TABLE), file))
                .hasMessageContaining("Raise max_partition_size_to_drop");
        assertThat(tables.leftovers()).isEmpty();
    }
}
