package io.github.clickhouselock.compat;

import io.github.clickhouselock.Protocol;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

/** One version's jar with its own dependencies. It shares only the JDK, {@link Node} and {@link SideTables} with the tests. */
final class BuildLoader extends URLClassLoader {
    BuildLoader(Build build) throws IOException {
        super(build.version(), new URL[0], getPlatformClassLoader());
        addURL(build.jar("").toUri().toURL());
        addURL(Node.class.getProtectionDomain().getCodeSource().getLocation());
        for (String dependency : build.dependencies()) {
            addURL(Path.of(dependency).toUri().toURL());
        }
        // An application brings the rest of Camel.
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            if (Path.of(entry).toUri().getPath().contains("/org/apache/camel/")) {
                addURL(Path.of(entry).toUri().toURL());
            }
        }
    }

    /** A client whose owner is the version. */
    <T> T connect(Class<T> shared, Class<? extends T> type, String serverUrl, String table, Protocol protocol)
            throws ReflectiveOperationException {
        Thread thread = Thread.currentThread();
        ClassLoader before = thread.getContextClassLoader();
        // The client's threads inherit it, and the driver finds its services through it.
        thread.setContextClassLoader(this);
        try {
            return loadClass(type.getName())
                    .asSubclass(shared)
                    .getConstructor(String.class, String.class, String.class, String.class)
                    .newInstance(serverUrl, table, protocol.name(), getName());
        } finally {
            thread.setContextClassLoader(before);
        }
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        return name.startsWith(Node.class.getName()) || name.equals(SideTables.class.getName())
                ? Class.forName(name)
                : super.findClass(name);
    }
}
