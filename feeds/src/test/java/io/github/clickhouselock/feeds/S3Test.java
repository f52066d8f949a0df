package io.github.clickhouselock.feeds;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Writer;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** It needs {@code minio} on the PATH. */
class S3Test {
    private static final String BUCKET = "drops";
    private static final String SECRET = "only-for-this-test";

    /** With its padding, the large object is larger than a node's heap. */
    private static final int LARGE = 50_000;

    private S3Client s3;

    private String[] startServer(Site site) throws IOException {
        int port = Site.freePort();
        String address = "http://127.0.0.1:" + port;
        site.start(
                Map.of(
                        "MINIO_ROOT_USER",
                        "test",
                        "MINIO_ROOT_PASSWORD",
                        SECRET,
                        "MINIO_BROWSER",
                        "off",
                        "MINIO_UPDATE",
                        "off",
                        "HOME",
                        site.home.toString()),
                List.of("minio", "server", "--address", "127.0.0.1:" + port, "objects"));
        s3 = site.closing(S3Client.builder()
                .endpointOverride(URI.create(address))
                .forcePathStyle(true)
                .region(Region.US_EAST_1)
                .credentialsProvider(StaticCredentialsProvider.create(AwsBasicCredentials.create("test", SECRET)))
                .build());
        await().ignoreExceptions()
                .until(() -> Site.answers(port) && s3.createBucket(bucket -> bucket.bucket(BUCKET)) != null);
        return Stream.concat(
                        Stream.of("s3.bucket=" + BUCKET),
                        Stream.of(
                                        "accessKey=test",
                                        "secretKey=" + SECRET,
                                        "region=us-east-1",
                                        "overrideEndpoint=true",
                                        "uriEndpointOverride=" + address,
                                        "forcePathStyle=true")
                                .map(option -> "camel.component.aws2-s3." + option))
                .toArray(String[]::new);
    }

    private void put(String key, RequestBody body) {
        s3.putObject(object -> object.bucket(BUCKET).key(key), body);
    }

    private static RequestBody packed(String text) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var gzip = new GZIPOutputStream(bytes)) {
            gzip.write(text.getBytes(UTF_8));
        }
        return RequestBody.fromBytes(bytes.toByteArray());
    }

    private List<String> keys(String prefix) {
        return s3.listObjectsV2(list -> list.bucket(BUCKET).prefix(prefix)).contents().stream()
                .map(S3Object::key)
                .toList();
    }

    @Test
    void eachObjectIsLoadedOnceThroughAKillAndARejectedOneIsKept() throws Exception {
        try (Site site = new Site()) {
            Events events = new Events(site, false);
            String[] properties = startServer(site);
            site.heapMegabytes = 80;
            Path large = site.home.resolve("large.csv");
            try (Writer out = Files.newBufferedWriter(large)) {
                out.write("n,day,kind\n");
                for (int n = 0; n < LARGE; n++) {
                    out.write(n + ",2025-01-15," + "x".repeat(2_000) + "\n");
                }
            }
            put("inbox/", RequestBody.empty());
            put("inbox/a large one.csv", RequestBody.fromFile(large));
            put("inbox/bad.csv.gz", packed("n,day,kind\nmany,2025-01-15,x\n"));
            for (int i = 0; i < 10; i++) {
                put("inbox/part/" + i + ".csv.gz", packed(Events.csv(LARGE + 10 * i, LARGE + 10 * i + 10)));
            }
            Path routes = site.compile(Site.ofTheManual("S3"));

            Process victim = site.startNode(routes, events.url, properties);
            events.awaitALoad(LARGE);
            victim.destroyForcibly().waitFor();
            assertThat(keys("inbox/a")).hasSize(1);
            List<Process> nodes = List.of(
                    site.startNode(routes, events.url, properties), site.startNode(routes, events.url, properties));

            await().until(() -> keys("inbox/").isEmpty());
            events.assertExact(LARGE + 100);
            assertThat(keys("rejected/")).singleElement().asString().endsWith("/inbox/bad.csv.gz");
            assertThat(nodes).allMatch(Process::isAlive);

            // The consumer's defaults, and a handler that knows nothing of S3.
            put("other/bad.csv.gz", packed("n,day,kind\nmany,2025-01-15,x\n"));
            put("other/good.csv.gz", packed(Events.csv(LARGE + 100, LARGE + 110)));
            site.startNode(site.compile("""
                    onException(LoadRejectedException.class).handled(true).log("${exception.message}");
                    from("aws2-s3:{{s3.bucket}}?prefix=other/").to("clickhouse-lock:events?operation=load");
                    """), events.url, properties);
            await().until(() -> keys("other/good").isEmpty());
            assertThat(keys("other/")).containsExactly("other/bad.csv.gz");
            events.assertExact(LARGE + 110);
        }
    }
}
