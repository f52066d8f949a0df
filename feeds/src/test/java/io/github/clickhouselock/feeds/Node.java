package io.github.clickhouselock.feeds;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.main.Main;
import org.slf4j.LoggerFactory;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** An application of one compiled route, with the properties that its arguments give. */
public final class Node {
    private Node() {}

    static Main of(Path routes, List<String> properties) throws Exception {
        Main main = new Main();
        for (String property : properties) {
            String[] nameAndValue = property.split("=", 2);
            main.addInitialProperty(nameAndValue[0], nameAndValue[1]);
            if (nameAndValue[0].equals("postgres.url")) {
                main.bind("postgres", withoutAutoCommit(nameAndValue[1]));
            }
        }
        // It stays open for as long as the route runs.
        var classes = new URLClassLoader(new URL[] {routes.toUri().toURL()}, Node.class.getClassLoader());
        main.configure()
                .addRoutesBuilder(classes.loadClass("Routes")
                        .asSubclass(RouteBuilder.class)
                        .getConstructor()
                        .newInstance());
        return main;
    }

    private static DataSource withoutAutoCommit(String url) {
        return new DriverManagerDataSource(url) {
            @Override
            public Connection getConnection() throws SQLException {
                Connection connection = super.getConnection();
                connection.setAutoCommit(false);
                return connection;
            }
        };
    }

    /** It ends with its input, and so with the test. */
    public static void main(String[] args) throws Exception {
        try {
            of(Path.of(args[0]), List.of(args).subList(1, args.length)).start();
            System.in.readAllBytes();
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(Node.class).error("The node did not start", e);
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }
}
