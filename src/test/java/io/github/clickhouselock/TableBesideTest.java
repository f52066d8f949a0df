package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.engine.EventLoop;
import io.github.clickhouselock.store.connect.DriverConnections;
import io.github.clickhouselock.store.connect.ServerUrl;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.Table;
import io.github.clickhouselock.store.table.TableShape;
import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TableBesideTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @Test
    void itIsNamedAfterTheLockTableAndCreatedAtItsFirstUse() throws Exception {
        Table notes = database(true).beside("notes", new Notes());
        assertThat(db.server.query("EXISTS " + db.qualified() + "_notes")).isEqualTo("0");
        get(notes.execute(name -> "INSERT INTO " + name.sql() + " VALUES ('first')"));
        assertThat(db.server.query("SELECT note FROM " + db.qualified() + "_notes"))
                .isEqualTo("first");
    }

    @Test
    void itIsNotCreatedWhereTheLockTableMayNotBe() {
        assertThatThrownBy(
                        () -> get(database(false).beside("notes", new Notes()).check()))
                .hasMessageContainingAll(db.table + "_notes", "does not exist", "CREATE TABLE");
    }

    private Database database(boolean create) {
        Duration timeout = Duration.ofSeconds(10);
        EventLoop loop = new EventLoop(Executors.defaultThreadFactory());
        db.closing(loop::retire);
        DriverConnections connections =
                new DriverConnections(new ServerUrl(db.server.serverUrl(db.database)), null, null, timeout);
        Jdbc jdbc = new Jdbc(loop, connections, timeout, Executors.defaultThreadFactory());
        db.closing(jdbc::close);
        return new Database(jdbc, db.database, db.table, create, List.of());
    }

    private static final class Notes implements Schema {
        @Override
        public String user() {
            return "notes";
        }

        @Override
        public List<String> columns() {
            return List.of("note String");
        }

        @Override
        public String ddl(TableName name) {
            return "CREATE TABLE IF NOT EXISTS " + name.sql() + " (note String) ENGINE = MergeTree ORDER BY note";
        }

        @Override
        public void accept(TableShape shape) {}
    }
}
