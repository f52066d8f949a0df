package io.github.clickhouselock.cluster;

import static io.github.clickhouselock.cluster.Site.SALES;
import static io.github.clickhouselock.cluster.Site.assertExclude;
import static io.github.clickhouselock.cluster.Site.assertGranted;
import static io.github.clickhouselock.cluster.Site.assertRefused;
import static io.github.clickhouselock.cluster.Site.assertSentTo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.cluster.Site.Setup;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a client needs to take part in the choice. */
@NeedsReplicas
class TakingPartTest {
    private static String statementIn(Throwable refusal) {
        return refusal.getMessage().substring(refusal.getMessage().lastIndexOf("CREATE TABLE"));
    }

    /** Those of the manual's table, whose rows start with "To ". */
    private static List<String> documentedGrants() throws IOException {
        String page = Files.readString(Path.of("docs", "deployment.md"));
        return page.substring(page.indexOf("### Taking part"))
                .lines()
                .dropWhile(line -> !line.startsWith("|"))
                .takeWhile(line -> line.startsWith("|"))
                .flatMap(line ->
                        Pattern.compile("`([^`]+ ON [^`]+)`").matcher(line).results())
                .map(grant -> grant.group(1))
                .toList();
    }

    private static String user(String name, Stream<String> grants) {
        return grants.map(grant -> "<query>GRANT " + grant + "</query>")
                .collect(Collectors.joining(
                        "",
                        "<" + name
                                + "><password/><profile>default</profile><networks><ip>127.0.0.0/8</ip></networks><grants>",
                        "</grants></" + name + ">"));
    }

    @Test
    void theDocumentedGrantsAreEnoughAndEachIsNeededAndNamed() throws Exception {
        try (Site site = new Site(Setup.ATOMIC_WITH_KEEPER_MAP)) {
            List<String> grants = documentedGrants();
            String forLocks = "SELECT, INSERT, ALTER UPDATE, CREATE TABLE ON " + site.database + ".*";
            StringBuilder users = new StringBuilder(user("only_locks", Stream.of(forLocks)));
            for (int missing = 0; missing <= grants.size(); missing++) {
                String lacking = missing < grants.size() ? grants.get(missing) : "";
                users.append(user(
                        "user_" + missing,
                        Stream.concat(Stream.of(forLocks), grants.stream().filter(grant -> !grant.equals(lacking)))));
            }
            Path home = Path.of(site.a.query("SELECT path FROM system.disks WHERE name = 'default'"))
                    .getParent();
            Files.writeString(
                    Files.createDirectories(home.resolve("users.d")).resolve("parts.xml"),
                    "<clickhouse><users>" + users + "</users></clickhouse>");
            site.a.restart();

            assertThat(grants).hasSize(4);
            for (int missing = 0; missing < grants.size(); missing++) {
                site.table = "locks_" + missing;
                LockClient client = site.open(site.builder(site.a.url()).username("user_" + missing));
                assertRefused(() -> client.acquire(SALES))
                        .hasMessageContainingAll(grants.get(missing), "may not take part", "protocol=queue");
            }
            site.table = "locks";
            assertExclude(site.open(site.builder(site.a.url()).username("user_" + grants.size())), site.client(site.b));
            assertExclude(site.open(site.builder(site.a.url()).username("only_locks")), site.client(site.b));
        }
    }

    @ParameterizedTest
    @EnumSource
    void withoutCreateTableTheErrorHasTheStatementThatJoins(Setup setup) throws Exception {
        try (Site site = new Site(setup)) {
            site.builder(site.a.url())
                    .protocol(setup.hasKeeperMap() ? Protocol.KEEPER : Protocol.QUEUE)
                    .ddl()
                    .forEach(
                            setup.isReplicated()
                                    ? site.a::query
                                    : sql -> site.cluster.servers().forEach(server -> server.query(sql)));
            LockClient first = site.open(site.builder(site.a.url()).createTable(false));
            LockClient second = site.open(site.builder(site.b.url()).createTable(false));

            Throwable refusal = catchThrowable(first::check);
            assertThat(refusal).hasMessageContainingAll("createTable is false", "protocol=queue");
            assertThat(site.engine(site.a, "_choice")).isEmpty();
            site.a.query(statementIn(refusal));
            if (!setup.isReplicated()) {
                site.b.query(statementIn(catchThrowable(second::check)));
            }

            if (setup.hasKeeperMap()) {
                assertExclude(first, second);
            } else {
                assertGranted(first);
                assertSentTo(site.a, second::check);
            }
        }
    }

    @Test
    void aChoiceOfALaterFormatIsRefusedOnItsServerAndOnOthers() {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.alone(site.a).check();
            Throwable refusal =
                    catchThrowable(site.open(site.builder(site.a.url()).createTable(false))::check);
            site.a.query(statementIn(refusal).replace("format 1", "format 2"));

            for (LockClient client : List.of(site.client(site.a), site.client(site.b), site.open(site.blind(site.b)))) {
                assertRefused(client::check).hasMessageContainingAll("format 2", "upgrade");
            }
        }
    }

    @Test
    void aTableOfSomethingElseFixesNoChoice() {
        try (Site site = new Site(Setup.ATOMIC)) {
            site.a.query("CREATE TABLE " + site.qualified("") + " (n UInt8) ENGINE = MergeTree ORDER BY n");

            assertRefused(site.client(site.a)::check).hasMessageContaining("left untouched");
            assertThat(site.engine(site.a, "_choice")).isEmpty();
        }
    }

    @Test
    void aLockOnTheChosenServerCostsWhatItDoesOnOneThatStandsAlone() throws Exception {
        try (Site site = new Site(Setup.ATOMIC)) {
            List<Integer> statements = new ArrayList<>();
            for (Protocol protocol : new Protocol[] {null, Protocol.QUEUE}) {
                FaultProxy proxy = site.proxy(site.a);
                LockClient client = site.open(site.builder(proxy.url()).protocol(protocol));
                client.check();
                proxy.clearStatements();
                client.acquire(SALES).close();
                statements.add(proxy.statements().size());
            }
            assertThat(statements).containsExactly(3, 3);
        }
    }
}
