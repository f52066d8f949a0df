package io.github.clickhouselock.support;

import java.io.File;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** This JVM's classpath, as a user of part of the jar would have it. */
public final class Classpaths {
    private Classpaths() {}

    public static String withoutCamel() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !entry.replace(File.separatorChar, '/').contains("/org/apache/camel/"))
                .collect(Collectors.joining(File.pathSeparator));
    }
}
