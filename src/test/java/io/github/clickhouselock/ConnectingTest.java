package io.github.clickhouselock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import io.github.clickhouselock.store.connect.ServerUrl;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Relay;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** URLs as people paste them, TLS with a private CA, and what stands between the client and the server. */
class ConnectingTest {
    private static final char[] STORE_PASSWORD = "for-tests".toCharArray();

    @TempDir
    static Path folder;

    private static SSLContext serverTls;
    private static Path authority;

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    @BeforeAll
    static void makeCertificates() throws Exception {
        keytool("-alias ca -dname CN=test-ca -ext bc:c");
        keytool("-alias server -dname CN=server -signer ca -ext san=ip:127.0.0.1");
        KeyStore keys = KeyStore.getInstance(folder.resolve("keys.p12").toFile(), STORE_PASSWORD);
        authority = Files.writeString(
                folder.resolve("ca.pem"),
                "-----BEGIN CERTIFICATE-----\n"
                        + Base64.getMimeEncoder()
                                .encodeToString(keys.getCertificate("ca").getEncoded())
                        + "\n-----END CERTIFICATE-----\n");
        keys.deleteEntry("ca");
        KeyManagerFactory managers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        managers.init(keys, STORE_PASSWORD);
        serverTls = SSLContext.getInstance("TLS");
        serverTls.init(managers.getKeyManagers(), null, null);
    }

    private static void keytool(String arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString()));
        command.addAll(List.of(
                ("-genkeypair -keyalg EC -keystore keys.p12 -storepass for-tests " + arguments).split(" ", -1)));
        Process keytool = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(keytool.getInputStream().readAllBytes(), UTF_8);
        assertThat(keytool.waitFor()).as(output).isZero();
    }

    private String tlsAddress() throws IOException {
        return db.closing(new Relay(serverTls.getServerSocketFactory(), db.server.url()))
                .address();
    }

    private String httpAddress(String path, HttpHandler handler) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext(path, handler);
        server.start();
        db.closing(() -> server.stop(0));
        return "127.0.0.1:" + server.getAddress().getPort();
    }

    private LockClient client(String url) {
        return db.closing(LockClient.builder().serverUrl(url).table(db.table).build());
    }

    private void assertFails(String url, boolean mayHeal, String... phrases) {
        assertThatThrownBy(client(url)::check)
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).as(e.getMessage()).isEqualTo(mayHeal))
                .hasMessageContainingAll(phrases)
                .hasMessageNotContaining("s3cret");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "https://%s?sslrootcert=",
                "clickhouse://%s?secure=1&ca_cert=",
                "clickhouse+http://%s?protocol=https&verify="
            })
    void aLockWorksOverTlsWithAPrivateAuthority(String form) throws Exception {
        try (Lease lease = client(form.formatted("app:s3cret@" + tlsAddress() + "/" + db.database) + authority)
                .acquire(db.request("sales"))) {
            lease.renew();
            assertThat(db.client("plain").status("sales").isLocked()).isTrue();
        }
    }

    @Test
    void anUntrustedCertificateMayHealAndAMissingFileCannot() throws Exception {
        String url = "https://app:s3cret@" + tlsAddress() + "/" + db.database;
        assertFails(url, true, "certificate that is not trusted", "sslrootcert");
        assertFails(url + "?sslrootcert=" + folder.resolve("missing.pem"), false, "readable PEM file", "missing.pem");
    }

    @Test
    void aUrlThatAsksForTlsSendsNothingInClearText() {
        String plain = db.server.url().replace("http://", "clickhouse://app:s3cret@");
        assertFails(plain + "/" + db.database + "?secure=True", false, "does not speak TLS", "8443");
    }

    @ParameterizedTest
    @CsvSource({
        "401,Unauthorized,false,behind a proxy",
        "403,Forbidden,false,behind a proxy",
        "407,No,false,behind a proxy",
        "400,Port 9000 is for clickhouse-client program,false,native port",
        "404,Not here,true,check the path",
        "502,Bad gateway,true,could not be reached"
    })
    void whatAnswersInTheServersPlaceIsNamed(int status, String page, boolean mayHeal, String phrase) throws Exception {
        String address = httpAddress("/", exchange -> {
            exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(status, page.length());
            exchange.getResponseBody().write(page.getBytes(UTF_8));
            exchange.close();
        });
        assertFails("http://app:s3cret@" + address + "/etl", mayHeal, phrase);
    }

    @Test
    void aParameterThatTheDriverDoesNotTakeIsAMistake() {
        assertFails(db.server.serverUrl(db.database) + "?sokcet_timeout=1", false, "parameter", "sokcet_timeout");
        assertFails(db.server.serverUrl(db.database) + "?socket_timeout=soon", false, "parameter", "soon");
    }

    @Test
    void aProxysPathPrefixAndATrailingSlashWork() throws Exception {
        HttpClient upstream =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        String address = httpAddress("/warehouse", exchange -> {
            HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(db.server.url() + "/?"
                            + Objects.toString(exchange.getRequestURI().getRawQuery(), "")))
                    .POST(HttpRequest.BodyPublishers.ofByteArray(
                            exchange.getRequestBody().readAllBytes()));
            exchange.getRequestHeaders().forEach((name, values) -> {
                if (name.matches("(?i)x-clickhouse-.*|authorization")) {
                    request.header(name, values.get(0));
                }
            });
            HttpResponse<byte[]> reply = upstream.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                    .join();
            reply.headers().map().forEach((name, values) -> {
                if (name.matches("(?i)x-clickhouse-.*")) {
                    exchange.getResponseHeaders().put(name, values);
                }
            });
            exchange.sendResponseHeaders(reply.statusCode(), 0);
            exchange.getResponseBody().write(reply.body());
            exchange.close();
        });
        try (Lease lease =
                client("http://" + address + "/warehouse/" + db.database + "/").acquire(db.request("sales"))) {
            assertThat(db.client("direct").status("sales").holders())
                    .extracting(LockInfo::id)
                    .containsExactly(lease.id());
        }
    }

    @Test
    void twoDatabasesInOneUrlAreRefusedByName() {
        assertThatThrownBy(() -> new ServerUrl("http://h:8123/etl?database=x"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("'etl'", "'x'");
        assertThat(new ServerUrl("http://h:8123/etl?database=etl").database()).isEqualTo("etl");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            clickhouse://u:p@h:8443/db                          | https://h:8443
            clickhouse://u:p@h:443/db                           | https://h:443
            clickhouse+http://u:p@h:8443/db                     | https://h:8443
            clickhousedb://u:p@h/db?secure=1&                   | https://h:8443
            jdbc:clickhouse://h:8443/db?ssl=true&sslmode=strict | https://h:8443
            clickhouse://h:8443/db?secure=false                 | http://h:8443
            http://h:8443/db/                                   | http://h:8443
            clickhouse+http://h/db                              | http://h:8123
            """)
    void theSchemeThePortAndTheParametersChooseTls(String url, String endpoint) {
        assertThat(new ServerUrl(url).endpoints()).containsExactly(endpoint);
        assertThat(new ServerUrl(url).database()).isEqualTo("db");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            http://u:s3cret@clickhouse_db:8123/etl | underscore
            clickhouse+native://u:s3cret@h:9000/db | native protocol
            clickhouse://u:s3cret@h/db?secure=sure | unclear
            https://u:s3cret@h/db?verify=False     | sslrootcert
            """)
    void aUrlThatCannotWorkIsRefusedAtOnce(String url, String phrase) {
        assertThatThrownBy(() -> client(url)).hasMessageContaining(phrase).hasMessageNotContaining("s3cret");
    }
}
