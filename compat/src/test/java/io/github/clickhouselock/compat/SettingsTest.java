package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_1;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Routes and configuration that were written for a release still mean the same. */
class SettingsTest {
    /**
     * Deliberate differences, each exactly as the failure prints it, under a comment that says why no user is harmed.
     * An entry that matches no difference fails too.
     */
    private static final Map<Build, List<String>> ALLOWED = Map.of();

    @ParameterizedTest
    @FieldSource("io.github.clickhouselock.compat.Build#RELEASES")
    void everyOptionHeaderAndPropertyIsKept(Build release) throws IOException {
        assertThat(Settings.of(release).brokenBy(Settings.of(CURRENT)))
                .containsExactlyInAnyOrderElementsOf(ALLOWED.getOrDefault(release, List.of()));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "component option table",
                "endpoint option onBusy",
                "header CamelClickHouseLockId",
                "Spring property camel.cluster.clickhouse-lock.lease"
            })
    void theCheckFailsWhenOneIsRemoved(String name) throws IOException {
        Settings damaged = Settings.of(V1_1);
        damaged.byName().remove(name);
        assertThat(Settings.of(V1_1).brokenBy(damaged)).containsExactly(name + " is gone");
    }

    @ParameterizedTest
    @CsvSource({
        "component option protocol, defaultValue, 'defaultValue was queue, is absent'",
        "endpoint option timeout, type, 'type was duration, is absent'",
        "endpoint option onBusy, enum, the value skip is gone",
        "header CamelClickHouseLockId, constantName, ClickHouseLockHeaders#ID"
    })
    void theCheckFailsWhenOneChanges(String name, String field, String report) throws IOException {
        Settings damaged = Settings.of(V1_1);
        requireNonNull(damaged.byName().get(name)).remove(field);
        assertThat(Settings.of(V1_1).brokenBy(damaged))
                .anySatisfy(line -> assertThat(line).startsWith(name).contains(report));
    }

    @Test
    void aNewOptionPassesUnlessItIsRequired() throws IOException {
        Settings earlier = Settings.of(V1_1);
        earlier.byName().keySet().removeAll(List.of("endpoint option key", "endpoint option name"));
        assertThat(earlier.brokenBy(Settings.of(V1_1))).containsExactly("endpoint option name is new and required");
    }
}
