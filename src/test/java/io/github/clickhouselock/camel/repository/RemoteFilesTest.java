package io.github.clickhouselock.camel.repository;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warehouse;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.apache.ftpserver.FtpServer;
import org.apache.ftpserver.FtpServerFactory;
import org.apache.ftpserver.ftplet.DefaultFtpReply;
import org.apache.ftpserver.ftplet.DefaultFtplet;
import org.apache.ftpserver.ftplet.FtpException;
import org.apache.ftpserver.ftplet.FtpRequest;
import org.apache.ftpserver.ftplet.FtpSession;
import org.apache.ftpserver.ftplet.FtpletResult;
import org.apache.ftpserver.listener.Listener;
import org.apache.ftpserver.listener.ListenerFactory;
import org.apache.ftpserver.usermanager.impl.BaseUser;
import org.apache.ftpserver.usermanager.impl.ConcurrentLoginPermission;
import org.apache.ftpserver.usermanager.impl.WritePermission;
import org.apache.sshd.common.file.virtualfs.VirtualFileSystemFactory;
import org.apache.sshd.server.SshServer;
import org.apache.sshd.server.keyprovider.SimpleGeneratorHostKeyProvider;
import org.apache.sshd.sftp.server.SftpSubsystemFactory;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the manual's route for FTP and SFTP against real servers. */
@Slow
class RemoteFilesTest {
    private static final List<String> FILES =
            IntStream.range(0, 6).mapToObj(i -> i + ".csv").toList();

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final Nodes nodes = new Nodes(db);
    private final List<String> loaded = new CopyOnWriteArrayList<>();
    private final AtomicBoolean refusedOne = new AtomicBoolean();

    private volatile String sentBeforeAbort;

    @TempDir
    Path home;

    @BeforeEach
    void deliver() throws IOException {
        Files.createDirectory(home.resolve("inbox"));
        for (String file : FILES) {
            Files.writeString(home.resolve("inbox").resolve(file), file);
        }
    }

    /** The URI that the manual prints, on this server. */
    private static String printedRoute(String scheme, int port) throws IOException {
        Matcher from = Pattern.compile("from\\((\"ftp:.*?\")\\)\\R", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("docs/loading.md")));
        assertThat(from.find()).isTrue();
        return from.group(1)
                        .replaceAll("\"\\s*\\+\\s*\"|\"", "")
                        .replace("ftp://loader@host", scheme + "://loader@127.0.0.1:" + port)
                        .replace("{{ftp.password}}", "secret")
                + "&initialDelay=0&delay=20";
    }

    private void loadOnTwoNodes(String uri) throws Exception {
        List<Node> both = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            both.add(nodes.start(
                    db.server.url(),
                    "",
                    r -> r.from(uri).process(e -> loaded.add(e.getIn().getBody(String.class)))));
        }
        await().until(() -> nodes.finished().size() >= FILES.size());
        both.forEach(Node::awaitPoll);

        assertThat(loaded).containsExactlyInAnyOrderElementsOf(FILES);
        nodes.awaitNoLease();
    }

    @ParameterizedTest
    @ValueSource(strings = {"$0", "noop=true"})
    void twoNodesLoadEachFtpFileOnceThroughAFailedDownload(String afterwards) throws Exception {
        loadOnTwoNodes(printedRoute("ftp", startFtp()).replaceFirst("move=[^&]*", afterwards));
        assertThat(refusedOne).isTrue();
    }

    @Test
    void twoNodesLoadEachSftpFileOnce() throws Exception {
        SshServer server = db.closing(SshServer.setUpDefaultServer());
        server.setHost("127.0.0.1");
        server.setKeyPairProvider(new SimpleGeneratorHostKeyProvider());
        server.setPasswordAuthenticator((user, password, session) -> password.equals("secret"));
        server.setSubsystemFactories(List.of(new SftpSubsystemFactory()));
        server.setFileSystemFactory(new VirtualFileSystemFactory(home));
        server.start();

        loadOnTwoNodes(printedRoute("sftp", server.getPort()).replace("&passiveMode=true", "")
                + "&useUserKnownHostsFile=false");
    }

    @ParameterizedTest
    @CsvSource({
        "ftp, readLock=idempotent, every node would take every file. Add idempotent=true",
        "sftp, readLock=idempotent, every node would take every file. Add idempotent=true",
        "ftps, readLock=idempotent, every node would take every file. Add idempotent=true",
        "ftp, readLock=changed, ignores the idempotentRepository",
        "ftp, idempotent=true&readLock=idempotent-changed, Use idempotent=true with readLock=changed",
        "ftp, readLock=idempotent-rename, Use idempotent=true with readLock=rename"
    })
    void aRouteWhoseOptionsCamelIgnoresDoesNotStart(String scheme, String options, String advice) throws Exception {
        String uri = printedRoute(scheme, startFtp())
                .replace("idempotent=true", options)
                .replace("&passiveMode=true", "");

        assertThatThrownBy(() ->
                        nodes.start(db.server.url(), "", r -> r.from(uri).process(e -> loaded.add("a file"))))
                .hasStackTraceContaining(advice)
                .satisfies(
                        refusal -> assertThat(Throwables.getStackTrace(refusal)).doesNotContain("secret"));
        assertThat(loaded).isEmpty();
    }

    private Warehouse loadInto(String uri, String columns, int files) throws Exception {
        Warehouse tables =
                new Warehouse(db).with("CREATE TABLE {t}events (" + columns + ") ENGINE = MergeTree ORDER BY n");
        nodes.start(
                db.server.url(),
                "",
                r -> r.from(uri)
                        .to("clickhouse-lock:" + tables.name("events") + "?operation=load")
                        .process(e -> loaded.add("a file")));
        await().until(() -> loaded.size() == files);
        return tables;
    }

    private void emptyInbox() throws IOException {
        for (String file : FILES) {
            Files.delete(home.resolve("inbox").resolve(file));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "&streamDownload=true&stepwise=false", "&localWorkDirectory=WORK"})
    void thePrintedRouteCarriesBinaryFilesAndOtherCharsets(String options) throws Exception {
        emptyInbox();
        Files.writeString(home.resolve("inbox/a.csv"), "n,name\n1,Müller\n", ISO_8859_1);
        try (var gzip = new GZIPOutputStream(Files.newOutputStream(home.resolve("inbox/b.csv.gz")))) {
            gzip.write("n,name\n2,Müller\n".getBytes(ISO_8859_1));
        }
        Files.write(
                home.resolve("inbox/c.parquet"),
                new Warehouse(db).export("SELECT 10 AS n, 'Müller' AS name FORMAT Parquet"));

        Warehouse tables = loadInto(
                printedRoute("ftp", startFtp()) + "&charset=ISO-8859-1"
                        + options.replace("WORK", home.resolve("work").toString()),
                "n UInt8, name String",
                3);

        assertThat(tables.sql("SELECT * FROM {t}events ORDER BY n")).isEqualTo("1\tMüller\n2\tMüller\n10\tMüller");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "&streamDownload=true&stepwise=false"})
    void aTransferThatIsAbortedLoadsNothingAndIsTriedAgain(String options) throws Exception {
        emptyInbox();
        String rows = IntStream.range(0, 1_000).mapToObj(n -> n + "\n").collect(Collectors.joining("", "n\n", ""));
        Files.writeString(home.resolve("inbox/a.csv"), rows);
        sentBeforeAbort = rows.substring(0, rows.indexOf("480\n"));

        Warehouse tables = loadInto(printedRoute("ftp", startFtp()) + options, "n UInt32", 1);

        assertThat(refusedOne).isTrue();
        assertThat(tables.numbers("events")).isEqualTo(Warehouse.range(0, 1_000));
    }

    private static void abort(FtpSession session, String sent) throws FtpException {
        session.write(new DefaultFtpReply(150, "Sending"));
        try {
            session.getDataConnection()
                    .openConnection()
                    .transferToClient(session, new ByteArrayInputStream(sent.getBytes(ISO_8859_1)));
        } catch (Exception e) {
            throw new FtpException(e);
        }
        session.getDataConnection().closeDataConnection();
        session.write(new DefaultFtpReply(426, "Transfer aborted"));
    }

    private int startFtp() throws FtpException {
        ListenerFactory loopback = new ListenerFactory();
        loopback.setServerAddress("127.0.0.1");
        loopback.setPort(0);
        Listener listener = loopback.createListener();
        FtpServerFactory factory = new FtpServerFactory();
        factory.addListener("default", listener);
        BaseUser user = new BaseUser();
        user.setName("loader");
        user.setPassword("secret");
        user.setHomeDirectory(home.toString());
        user.setAuthorities(List.of(new WritePermission(), new ConcurrentLoginPermission(0, 0)));
        factory.getUserManager().save(user);
        factory.getFtplets().put("refuse", new DefaultFtplet() {
            @Override
            public FtpletResult onDownloadStart(FtpSession session, FtpRequest request) throws FtpException {
                if (refusedOne.getAndSet(true)) {
                    return FtpletResult.DEFAULT;
                }
                if (sentBeforeAbort == null) {
                    session.write(new DefaultFtpReply(451, "Try again"));
                } else {
                    abort(session, sentBeforeAbort);
                }
                return FtpletResult.SKIP;
            }
        });
        FtpServer server = factory.createServer();
        server.start();
        db.closing(server::stop);
        return listener.getPort();
    }
}
