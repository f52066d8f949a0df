package io.github.clickhouselock.compat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** What Maven left in the target folder of one version. */
record Build(String version, Path target) {
    static final Build V1_0 = released("1.0.0");
    static final Build V1_1 = released("1.1.0");
    static final Build V1_2 = released("1.2.0");
    static final List<Build> RELEASES = List.of(V1_0, V1_1, V1_2);
    static final Build CURRENT =
            new Build(property("current.version"), Path.of(property("current.directory"), "target"));

    private static Build released(String version) {
        return new Build(version, Path.of(property("released.directory"), version, "target"));
    }

    /** The suffix is empty for the library, and otherwise {@code -testkit} or {@code -cli}. */
    Path jar(String suffix) {
        return target.resolve("camel-clickhouse-lock-" + version + suffix + ".jar");
    }

    List<String> dependencies() {
        try {
            return List.of(Files.readString(target.resolve("runtime.classpath")).split(File.pathSeparator));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String toString() {
        return version;
    }

    private static String property(String name) {
        return Objects.requireNonNull(System.getProperty(name), name + " is not set; run these tests with bin/compat");
    }
}
