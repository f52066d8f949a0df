package io.github.clickhouselock.camel;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.Slow;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs the README's first route as it is printed. */
@Slow
class ReadmeRouteTest extends RouteTest {
    private static final Path WEATHER = Path.of("examples/partition-reload/src/main/resources/seattle-weather.csv");
    private static final String BACKLOG = "2012-01";

    private final Queue<String> loads = new ConcurrentLinkedQueue<>();
    private final Set<String> monthsInProgress = ConcurrentHashMap.newKeySet();
    private final CountDownLatch bothNodesLoad = new CountDownLatch(2);

    @TempDir
    Path folder;

    @Test
    void twoNodesOnOneInboxLoadEachFileOnce() throws Exception {
        List<String> lines = Files.readAllLines(WEATHER);
        List<String> days = lines.subList(1, lines.size());
        Path inbox = Files.createDirectory(folder.resolve("inbox"));
        Map<String, List<String>> files = days.stream().collect(groupingBy(ReadmeRouteTest::fileOf));
        for (var file : files.entrySet()) {
            Files.write(inbox.resolve(file.getKey()), file.getValue());
        }
        db.server.query("CREATE TABLE " + table() + " (month String, line String) ENGINE = Memory");
        CamelContext other = db.closing(new DefaultCamelContext());
        other.addComponent(ClickHouseLockComponent.SCHEME, db.component(proxy.url()));
        other.start();

        Class<? extends RouteBuilder> readme = compileFirstRoute(inbox);
        for (CamelContext node : List.of(context, other)) {
            RouteBuilder.addRoutes(node, r -> r.from("direct:reloadPartition").process(this::load));
            node.addRoutes(readme.getConstructor().newInstance());
        }

        await().atMost(Duration.ofMinutes(2))
                .until(() -> files.keySet().stream().allMatch(name -> Files.exists(inbox.resolve(".camel/" + name))));
        assertThat(loads).containsExactlyInAnyOrderElementsOf(files.keySet());
        assertThat(db.server.query("SELECT count(), uniqExact(month) FROM " + table()))
                .isEqualTo("1461\t48");
        assertThat(db.server
                        .query("SELECT line FROM " + table() + " ORDER BY line")
                        .lines())
                .isEqualTo(days);
        assertThat(steps).hasSize(files.size()).containsOnly("alone and locked");

        Files.move(Files.writeString(folder.resolve("corrected"), "corrected"), inbox.resolve("2013-05.csv"));
        await().atMost(Duration.ofMinutes(1)).until(() -> !Files.exists(inbox.resolve("2013-05.csv")));
        assertThat(db.server.query("SELECT month FROM " + table() + " WHERE line = 'corrected'"))
                .isEqualTo("2013-05");
    }

    private static String fileOf(String day) {
        return day.startsWith(BACKLOG)
                ? BACKLOG + ".part" + day.substring(8, 10) + ".csv"
                : day.substring(0, 7) + ".csv";
    }

    private String table() {
        return db.qualified() + "_weather";
    }

    private void load(Exchange exchange) throws InterruptedException {
        loads.add(exchange.getIn().getHeader(Exchange.FILE_NAME, String.class));
        String month = exchange.getIn().getHeader("month", String.class);
        if (!month.equals(BACKLOG)) {
            // A node loads one file at a time, so only the other node can open this gate.
            bothNodesLoad.countDown();
            bothNodesLoad.await();
        }
        boolean alone = monthsInProgress.add(month);
        steps.add(alone && rival.status("sales:" + month).isLocked() ? "alone and locked" : "unprotected " + month);
        db.server.query(exchange.getIn()
                .getBody(String.class)
                .lines()
                .map(line -> "('%s', '%s')".formatted(month, line))
                .collect(joining(", ", "INSERT INTO " + table() + " SETTINGS async_insert = 0 VALUES ", "")));
        monthsInProgress.remove(month);
    }

    private Class<? extends RouteBuilder> compileFirstRoute(Path inbox) throws Exception {
        Matcher block =
                Pattern.compile("```java\\R(.*?)```", Pattern.DOTALL).matcher(Files.readString(Path.of("README.md")));
        assertThat(block.find()).isTrue();
        assertThat(block.group(1)).contains("file:inbox");
        Path source = Files.writeString(folder.resolve("Readme.java"), """
                import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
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
        return loader.loadClass("Readme").asSubclass(RouteBuilder.class);
    }
}
