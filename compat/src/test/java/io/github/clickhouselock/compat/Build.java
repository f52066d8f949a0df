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
    static final Build RELEASED = new Build("1.0.0", Path.of(property("released.directory"), "target"));
    static final Build CURRENT =
            new Build(property("current.version"), Path.of(property("current.directory"), "target"));

    /** The suffix is empty for the library, and {@code -testkit} for the testkit. */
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
