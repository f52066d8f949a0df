package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.keys.StoredKeys;
import io.github.clickhouselock.support.ServerUsers;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warnings;
import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.LocalCluster;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Users with exactly the documented grants, with each one missing, and with unusual profiles. */
class RestrictedUsersTest {
    private static final List<String> FENCE =
            List.of("SELECT ON system.processes", "SELECT ON system.mutations", "SELECT ON system.merges");
    private static final Map<Protocol, List<String>> GRANTS = Map.of(
            Protocol.QUEUE, List.of("SELECT", "INSERT", "CREATE TABLE", "TABLE ENGINE ON ReplacingMergeTree"),
            Protocol.CLASSIC,
                    List.of("SELECT", "INSERT", "ALTER DELETE", "CREATE TABLE", "TABLE ENGINE ON ReplacingMergeTree"),
            Protocol.KEEPER, List.of("SELECT", "INSERT", "ALTER UPDATE", "CREATE TABLE", "TABLE ENGINE ON KeeperMap"));
    private static final String PROFILES = """
            <odd>
              <data_type_default_nullable>1</data_type_default_nullable>
              <force_primary_key>1</force_primary_key>
              <force_index_by_date>1</force_index_by_date>
              <alter_update_mode>lightweight_force</alter_update_mode>
              <aggregate_functions_null_for_empty>1</aggregate_functions_null_for_empty>
              <empty_result_for_aggregation_by_empty_set>1</empty_result_for_aggregation_by_empty_set>
              <prefer_column_name_to_alias>1</prefer_column_name_to_alias>
              <enable_named_columns_in_function_tuple>1</enable_named_columns_in_function_tuple>
              <input_format_defaults_for_omitted_fields>0</input_format_defaults_for_omitted_fields>
              <input_format_values_interpret_expressions>0</input_format_values_interpret_expressions>
              <transform_null_in>1</transform_null_in>
              <extremes>1</extremes>
              <final>1</final>
              <max_threads>4</max_threads>
              <constraints><max_threads><min>2</min></max_threads><optimize_on_insert><const/></optimize_on_insert>
                <compile_expressions><const/></compile_expressions><validate_mutation_query><const/></validate_mutation_query></constraints>
            </odd>
            <no_ddl><allow_ddl>0</allow_ddl></no_ddl>
            """;
    private static final AtomicInteger TABLES = new AtomicInteger();
    private static LocalCluster cluster;
    private static LocalClickHouse server;

    private final String table = "locks_" + TABLES.incrementAndGet();

    @BeforeAll
    static void addUsers() throws IOException {
        cluster = LocalCluster.start();
        server = cluster.server(0);
        server.query("CREATE DATABASE etl");
        StringBuilder users = new StringBuilder(user("odd", "odd", List.of()) + user("no_ddl", "no_ddl", List.of()));
        GRANTS.forEach((protocol, grants) -> {
            List<String> all = Stream.concat(grants.stream(), FENCE.stream()).toList();
            List<String> withHistory = Stream.concat(all.stream(), Stream.of("TABLE ENGINE ON ReplacingMergeTree"))
                    .toList();
            users.append(user(protocol.name(), "default", withHistory));
            for (String missing : grants) {
                users.append(user(
                        without(protocol, missing),
                        "default",
                        all.stream().filter(grant -> !grant.equals(missing)).toList()));
            }
        });
        ServerUsers.install(server, PROFILES, users);
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    private static String without(Protocol protocol, String grant) {
        return protocol + "_without_" + grant.replace(' ', '_');
    }

    private static String user(String name, String profile, List<String> grants) {
        String queries = grants.stream()
                .map(grant -> "<query>GRANT " + grant + (grant.contains(" ON ") ? "" : " ON etl.*") + "</query>")
                .collect(Collectors.joining());
        return "<%1$s><password/><profile>%2$s</profile><networks><ip>127.0.0.1</ip></networks>%3$s</%1$s>"
                .formatted(name, profile, grants.isEmpty() ? "" : "<grants>" + queries + "</grants>");
    }

    private LockClient client(Protocol protocol, String user) {
        return LockClient.builder()
                .serverUrl(server.url() + "/etl")
                .username(user)
                .table(table)
                .protocol(protocol)
                .history(Duration.ofDays(1))
                .build();
    }

    static Stream<Arguments> usersThatWork() {
        return Stream.of(Protocol.values())
                .flatMap(protocol -> Stream.of(Arguments.of(protocol, protocol.name()), Arguments.of(protocol, "odd")));
    }

    @ParameterizedTest
    @MethodSource("usersThatWork")
    @Slow
    void everyFeatureWorksWithoutAWarning(Protocol protocol, String user) throws Exception {
        LockRequest request = LockRequest.of("sales").withSettle(Duration.ZERO);
        try (Warnings warnings = new Warnings();
                LockClient client = client(protocol, user)) {
            client.check();
            if (protocol == Protocol.QUEUE) {
                server.query("INSERT INTO etl." + table
                        + " (state_id, client_id, version, state) SELECT 'sales', toString(number), 1,"
                        + " 'released' FROM numbers(2000)");
            }
            try (Lease lease = client.acquire(request)) {
                lease.renew();
                assertThat(client.list("*")).hasSize(1);
                assertThat(client.cleanup("*")).isEmpty();
                if (protocol != Protocol.CLASSIC) {
                    useStateKeysAndGuard(client, lease);
                }
            }
            assertThat(client.status("sales").isLocked()).isFalse();
            client.acquireAll(Stream.of("a", "b", "c").map(request::withKey).toList())
                    .close();
            assertThat(client.history("sales", Instant.EPOCH)).hasSize(4);
            assertThat(warnings.containing("cannot be ended")).isEmpty();
            assertThat(warnings.containing("Could not")).isEmpty();
            client.acquire(request.withReleaseOnClose(false)).close();
            assertThat(client.forceRelease("sales")).hasSize(1);
        }
    }

    private static void useStateKeysAndGuard(LockClient client, Lease lease) {
        lease.writeState("first");
        lease.writeState(null);
        StoredKeys keys = client.internals().storedKeys();
        keys.finish("inbox:a", Duration.ofDays(1), "");
        assertThat(keys.isFinished("inbox:a", 0)).isTrue();
        keys.forgetAll("inbox:");
        assertThat(keys.isFinished("inbox:a", 0)).isFalse();
        assertThat(server.query("SELECT " + lease.guard())).isEqualTo("1");
    }

    static Stream<Arguments> missingGrants() {
        return Stream.of(Protocol.values())
                .flatMap(protocol -> GRANTS.get(protocol).stream().map(grant -> Arguments.of(protocol, grant)));
    }

    @ParameterizedTest
    @MethodSource("missingGrants")
    void aMissingGrantFailsTheStartOfEachTableAndIsNamed(Protocol protocol, String grant) {
        try (LockClient client = client(protocol, without(protocol, grant))) {
            List<Runnable> starts = new ArrayList<>(List.of(client::check));
            if (protocol != Protocol.CLASSIC) {
                starts.add(client.internals()::checkStateTable);
                starts.add(() -> client.internals().storedKeys().isFinished("inbox", 0));
            }
            for (Runnable start : starts) {
                assertThatThrownBy(start::run)
                        .isInstanceOfSatisfying(
                                LockStoreException.class,
                                e -> assertThat(e.isRetryable()).isFalse())
                        .hasMessageContaining("grant " + grant);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"CLASSIC", "KEEPER"})
    void aProfileThatForbidsAlterFailsTheStart(Protocol protocol) {
        try (LockClient admin = client(protocol, "default");
                LockClient client = client(protocol, "no_ddl")) {
            admin.check();
            assertThatThrownBy(client::check).hasMessageContaining("allow_ddl=1");
        }
    }
}
