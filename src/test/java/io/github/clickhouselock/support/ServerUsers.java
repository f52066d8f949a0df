package io.github.clickhouselock.support;

import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Gives a local server more users. */
public final class ServerUsers {
    private ServerUsers() {}

    /** Both are XML. It restarts the server. */
    public static void install(LocalClickHouse server, CharSequence profiles, CharSequence users) throws IOException {
        Path home = Path.of(server.query("SELECT path FROM system.disks WHERE name = 'default'"))
                .getParent();
        Files.writeString(
                Files.createDirectories(home.resolve("users.d")).resolve("tests.xml"),
                "<clickhouse><profiles>" + profiles + "</profiles><users>" + users + "</users></clickhouse>");
        server.restart();
    }
}
