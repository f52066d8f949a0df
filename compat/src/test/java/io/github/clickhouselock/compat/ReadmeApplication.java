package io.github.clickhouselock.compat;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;

/** The README's inbox route as an application, which runs on any version in a JVM of its own. */
record ReadmeApplication(Path home) {
    private static final String SOURCE = """
            import io.github.clickhouselock.camel.*;
            import io.github.clickhouselock.load.*;
            import org.apache.camel.LoggingLevel;

            public class App extends org.apache.camel.builder.RouteBuilder {
                public void configure() {
                    THE_ROUTE
                }

                public static void main(String[] args) throws Exception {
                    var locks = new ClickHouseLockComponent();
                    locks.setServerUrl(args[0]);
                    locks.setOwner(args[1]);
                    var camel = new org.apache.camel.impl.DefaultCamelContext();
                    camel.addComponent("clickhouse-lock", locks);
                    camel.addRoutes(new App());
                    camel.start();
                    System.in.read(); // It ends with the test's JVM.
                    Runtime.getRuntime().halt(0);
                }
            }
            """;

    /** Against the release, with this lease in place of the printed one. */
    static ReadmeApplication compile(Path home, String lease) throws IOException {
        Matcher route = Pattern.compile("## Load each file exactly once.*?```java\\R(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Build.CURRENT.target().resolveSibling("README.md")));
        assertThat(route.find()).isTrue();
        Path source = Files.writeString(
                home.resolve("App.java"),
                SOURCE.replace("THE_ROUTE", route.group(1).replace("lease=30s", "lease=" + lease)));

        ReadmeApplication application = new ReadmeApplication(home);
        int status = ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-cp", application.classpath(Build.V1_2), source.toString());
        assertThat(status).as("the compiler's exit status").isZero();
        return application;
    }

    private String classpath(Build build) {
        List<String> entries =
                new ArrayList<>(List.of(home.toString(), build.jar("").toString()));
        entries.addAll(build.dependencies());
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            if (Path.of(entry).toUri().getPath().matches(".*/(org/apache/camel|slf4j-simple)/.*")) {
                entries.add(entry);
            }
        }
        return String.join(File.pathSeparator, entries);
    }

    /** Its owner is its version, and its log is in its home. */
    Process start(Build build, String serverUrl) throws IOException {
        return new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        classpath(build),
                        "App",
                        serverUrl,
                        build.version())
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(
                        home.resolve(build + ".log").toFile()))
                .start();
    }
}
