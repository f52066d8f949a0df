package io.github.clickhouselock.camel.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.repository.Nodes.Node;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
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
                session.write(new DefaultFtpReply(451, "Try again"));
                return FtpletResult.SKIP;
            }
        });
        FtpServer server = factory.createServer();
        server.start();
        db.closing(server::stop);
        return listener.getPort();
    }
}
