package io.github.clickhouselock.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Slow
class LocalClickHouseTest {

    @Test
    void dataSurvivesKillAndRestartButNotClose() {
        Path data;
        try (var server = LocalClickHouse.start()) {
            data = Path.of(server.query("SELECT path FROM system.disks"));
            String table = server.createDatabase() + ".t";
            server.query("CREATE TABLE " + table + " (n UInt8) ENGINE = MergeTree ORDER BY n");
            server.query("INSERT INTO " + table + " VALUES (3), (4)");

            server.kill();
            assertThatThrownBy(() -> server.query("SELECT 1")).hasMessageContaining("No answer");
            server.restart();

            assertThat(server.query("SELECT sum(n) FROM " + table)).isEqualTo("7");
            assertThat(data).exists();
        }
        assertThat(data).doesNotExist();
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void listensOnLoopbackOnly() throws IOException {
        try (var server = LocalClickHouse.start()) {
            String port = ":%04X".formatted(server.port());
            List<String> sockets = new ArrayList<>();
            for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
                if (Files.exists(table)) {
                    sockets.addAll(Files.readAllLines(table));
                }
            }

            // Columns 1 and 3 are the local address and the state; 0A is LISTEN.
            assertThat(sockets.stream()
                            .map(row -> row.strip().split("\\s+"))
                            .filter(row -> row[1].endsWith(port) && row[3].equals("0A"))
                            .map(row -> row[1]))
                    .containsExactly("0100007F" + port);
        }
    }

    @Test
    void diesWithAKilledParent() {
        try (var parent = ChildJvm.start(Parent.class, List.of())) {
            var server = new HttpSql(parent.awaitLine("http://"), "default", "");
            Path data = Path.of(server.query("SELECT path FROM system.disks"));

            parent.kill();

            await().untilAsserted(() ->
                    assertThatThrownBy(() -> server.query("SELECT 1")).hasMessageContaining("No answer"));
            assertThat(data).doesNotExist();
        }
    }

    @Test
    void takesExtraConfiguration() {
        try (var server = LocalClickHouse.start("<macros><replica>r{port}</replica></macros>")) {
            assertThat(server.query("SELECT getMacro('replica')")).isEqualTo("r" + server.port());
        }
    }

    @Test
    void anExternalServerLosesOnlyTheDatabasesCreatedOnIt() {
        try (var server = LocalClickHouse.start()) {
            String kept = server.createDatabase();
            try (var external = RemoteClickHouse.at("http://app:s3%63ret@127.0.0.1:" + server.port() + "/" + kept)) {
                assertThat(external.query("EXISTS DATABASE " + external.createDatabase()))
                        .isEqualTo("1");
                assertThat(external.serverUrl("a b"))
                        .isEqualTo("http://app:s3cret@127.0.0.1:" + server.port() + "/a%20b");
                assertThatThrownBy(() -> external.query("SELECT * FROM absent")).hasMessageContaining("UNKNOWN_TABLE");
            }
            assertThat(server.query("SHOW DATABASES LIKE 'test%'")).isEqualTo(kept);
        }
    }

    static final class Parent {
        public static void main(String[] args) throws IOException {
            try (var server = LocalClickHouse.start()) {
                System.out.println(server.url());
                System.in.transferTo(OutputStream.nullOutputStream());
            }
        }
    }
}
