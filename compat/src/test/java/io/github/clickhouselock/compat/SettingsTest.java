package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.RELEASED;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Routes and configuration that were written for the release still mean the same. */
class SettingsTest {
    /**
     * Deliberate differences, each exactly as the failure prints it, under a comment that says why no user is harmed.
     * An entry that matches no difference fails too.
     */
    private static final List<String> ALLOWED = List.of();

    @Test
    void everyOptionHeaderAndPropertyIsKept() throws IOException {
        assertThat(Settings.of(RELEASED).brokenBy(Settings.of(CURRENT))).containsExactlyInAnyOrderElementsOf(ALLOWED);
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
        Settings damaged = Settings.of(RELEASED);
        damaged.byName().remove(name);
        assertThat(Settings.of(RELEASED).brokenBy(damaged)).containsExactly(name + " is gone");
    }

    @ParameterizedTest
    @CsvSource({
        "component option protocol, defaultValue, 'defaultValue was queue, is absent'",
        "endpoint option timeout, type, 'type was duration, is absent'",
        "endpoint option onBusy, enum, the value skip is gone",
        "header CamelClickHouseLockId, constantName, ClickHouseLockHeaders#ID"
    })
    void theCheckFailsWhenOneChanges(String name, String field, String report) throws IOException {
        Settings damaged = Settings.of(RELEASED);
        requireNonNull(damaged.byName().get(name)).remove(field);
        assertThat(Settings.of(RELEASED).brokenBy(damaged))
                .anySatisfy(line -> assertThat(line).startsWith(name).contains(report));
    }

    @Test
    void aNewOptionPassesUnlessItIsRequired() throws IOException {
        Settings earlier = Settings.of(RELEASED);
        earlier.byName().keySet().removeAll(List.of("endpoint option key", "endpoint option name"));
        assertThat(earlier.brokenBy(Settings.of(RELEASED))).containsExactly("endpoint option name is new and required");
    }
}
