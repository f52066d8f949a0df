package io.github.clickhouselock.camel;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs the README's first route as it is printed. */
class ReadmeRouteTest extends RouteTest {
    private static final Path WEATHER = Path.of("examples/partition-reload/src/main/resources/seattle-weather.csv");
    private static final String BACKLOG = "2012-01";
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final AtomicInteger loads = new AtomicInteger();

    @TempDir
    Path folder;

    @Test
    void loadsEveryMonthInOrderThoughOneBacklogOutlastsTheTimeout() throws Exception {
        List<String> lines = Files.readAllLines(WEATHER);
        List<String> days = lines.subList(1, lines.size());
        Path inbox = Files.createDirectory(folder.resolve("inbox"));
        Map<String, List<String>> files = days.stream().collect(groupingBy(ReadmeRouteTest::fileOf));
        for (var file : files.entrySet()) {
            Files.write(inbox.resolve(file.getKey()), file.getValue());
        }
        String table = db.qualified() + "_weather";
        db.server.query("CREATE TABLE " + table + " (load UInt32, month String, line String) ENGINE = Memory");
        context.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                .setTimeout(TIMEOUT.toMillis() + "ms");
        routes(r -> r.from("direct:reloadPartition").process(exchange -> load(exchange, table)));

        context.addRoutes(compileFirstRoute(inbox));

        // The consumer archives only the files that succeeded, and would try a failed one again, out of order.
        await().atMost(Duration.ofMinutes(2))
                .until(() -> files.keySet().stream().allMatch(name -> Files.exists(inbox.resolve(".camel/" + name))));
        assertThat(loads).hasValue(files.size());
        assertThat(db.server.query("SELECT count(), uniqExact(month) FROM " + table))
                .isEqualTo("1461\t48");
        assertThat(db.server
                        .query("SELECT line FROM " + table + " ORDER BY load, line")
                        .lines())
                .isEqualTo(days);
        assertThat(steps).hasSize(31).containsOnly("locked");
    }

    private static String fileOf(String day) {
        return day.startsWith(BACKLOG)
                ? BACKLOG + ".part" + day.substring(8, 10) + ".csv"
                : day.substring(0, 7) + ".csv";
    }

    private void load(Exchange exchange, String table) throws InterruptedException {
        int load = loads.incrementAndGet();
        String month = exchange.getIn().getHeader("month", String.class);
        if (month.equals(BACKLOG)) {
            steps.add(rival.status("sales:" + month).isLocked() ? "locked" : "free");
            // The month's 31 files take at least one and a half timeouts.
            Thread.sleep(TIMEOUT.toMillis() / 20);
        }
        db.server.query(exchange.getIn()
                .getBody(String.class)
                .lines()
                .map(line -> "(%d, '%s', '%s')".formatted(load, month, line))
                .collect(joining(", ", "INSERT INTO " + table + " SETTINGS async_insert = 0 VALUES ", "")));
    }

    private RouteBuilder compileFirstRoute(Path inbox) throws Exception {
        Matcher block =
                Pattern.compile("```java\\R(.*?)```", Pattern.DOTALL).matcher(Files.readString(Path.of("README.md")));
        assertThat(block.find()).isTrue();
        assertThat(block.group(1)).contains("file:inbox");
        Path source = Files.writeString(folder.resolve("Readme.java"), """
                import io.github.clickhouselock.camel.ClickHouseLockPolicy;

                public class Readme extends org.apache.camel.builder.RouteBuilder {
                    public void configure() {
                        %s
                    }
                }
                """.formatted(block.group(1)
                .replace("file:inbox", "file:" + inbox.toUri().getPath())));
        int status = ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-cp", System.getProperty("java.class.path"), source.toString());
        assertThat(status).as("the compiler's exit status").isZero();
        URLClassLoader loader = db.closing(new URLClassLoader(
                new URL[] {folder.toUri().toURL()}, getClass().getClassLoader()));
        return loader.loadClass("Readme")
                .asSubclass(RouteBuilder.class)
                .getConstructor()
                .newInstance();
    }
}
