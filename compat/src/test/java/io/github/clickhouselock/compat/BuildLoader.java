package io.github.clickhouselock.compat;

import io.github.clickhouselock.Protocol;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

/** One version's jar with its own dependencies. It shares only the JDK and {@link Node} with the tests. */
final class BuildLoader extends URLClassLoader {
    BuildLoader(Build build) throws IOException {
        super(build.version(), new URL[0], getPlatformClassLoader());
        addURL(build.jar("").toUri().toURL());
        addURL(Node.class.getProtectionDomain().getCodeSource().getLocation());
        for (String dependency : build.dependencies()) {
            addURL(Path.of(dependency).toUri().toURL());
        }
    }

    /** A client whose owner is the version. */
    Node connect(String serverUrl, String table, Protocol protocol) throws ReflectiveOperationException {
        Thread thread = Thread.currentThread();
        ClassLoader before = thread.getContextClassLoader();
        // The client's threads inherit it, and the driver finds its services through it.
        thread.setContextClassLoader(this);
        try {
            return loadClass(ClientNode.class.getName())
                    .asSubclass(Node.class)
                    .getConstructor(String.class, String.class, String.class, String.class)
                    .newInstance(serverUrl, table, protocol.name(), getName());
        } finally {
            thread.setContextClassLoader(before);
        }
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        return name.startsWith(Node.class.getName()) ? Class.forName(name) : super.findClass(name);
    }
}
