package io.github.clickhouselock.testkit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The configuration files of a {@link LocalClickHouse}. The library build has no CREATE USER. */
final class EngineConfig {
    static final String FILE = "config.xml";

    private static final String PROFILES = """
            <default>
              <!-- A server's defaults, where the library build has others. -->
              <mutations_sync>0</mutations_sync>
              <implicit_select>0</implicit_select>
            </default>
            <reader><readonly>1</readonly></reader>
            <hostile>
              <async_insert>1</async_insert>
              <wait_for_async_insert>0</wait_for_async_insert>
              <use_query_cache>1</use_query_cache>
              <limit>1</limit>
              <offset>1</offset>
              <additional_result_filter>0</additional_result_filter>
              <insert_deduplication_token>same</insert_deduplication_token>
              <max_result_rows>100000</max_result_rows>
              <timeout_overflow_mode>break</timeout_overflow_mode>
              <result_overflow_mode>break</result_overflow_mode>
              <group_by_overflow_mode>break</group_by_overflow_mode>
              <read_overflow_mode>break</read_overflow_mode>
              <set_overflow_mode>break</set_overflow_mode>
              <session_timezone>Pacific/Kiritimati</session_timezone>
            </hostile>
            """;

    private static final String TABLE_GRANTS = "GRANT SELECT, INSERT ON *.*";

    private EngineConfig() {}

    static void write(Path home, String extraXml) throws IOException {
        String users = user("default", "", "default")
                + user("app", "s3cret", "default")
                + user("reader", "", "reader")
                + user("hostile", "", "hostile")
                + user("no_kill", "", "default", TABLE_GRANTS)
                + user("no_processes", "", "default", TABLE_GRANTS, "REVOKE SELECT ON system.processes")
                + user("no_mutations", "", "default", TABLE_GRANTS, "REVOKE SELECT ON system.mutations")
                + user(
                        "no_merges",
                        "",
                        "default",
                        TABLE_GRANTS,
                        "GRANT ALTER DELETE ON *.*",
                        "REVOKE SELECT ON system.merges");
        Files.writeString(home.resolve("users.xml"), """
                <clickhouse>
                  <profiles>%s</profiles>
                  <users>%s</users>
                  <quotas><default/></quotas>
                </clickhouse>
                """.formatted(PROFILES, users));
        Files.writeString(
                home.resolve(FILE), """
                <clickhouse>
                  <logger><level>warning</level><log><![CDATA[%s]]></log></logger>
                  <users_config><![CDATA[%s]]></users_config>
                  %s
                </clickhouse>
                """.formatted(home.resolve("server.log"), home.resolve("users.xml"), extraXml));
    }

    private static String user(String name, String password, String profile, String... grants) {
        String limits = grants.length == 0
                ? ""
                : "<grants><query>" + String.join("</query><query>", grants) + "</query></grants>";
        return """
                <%1$s>
                  <password>%2$s</password>
                  <profile>%3$s</profile>
                  <quota>default</quota>
                  <networks><ip>127.0.0.0/8</ip></networks>
                  %4$s
                </%1$s>
                """.formatted(name, password, profile, limits);
    }
}
