package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QueueRepositoryTest extends RepositoryContract {
    QueueRepositoryTest() {
        super(new Fixture(Protocol.QUEUE));
    }

    @Override
    void reclaim(ClickHouseIdempotentRepository node) {
        db.server.query("OPTIMIZE TABLE " + db.qualified() + "_keys FINAL");
    }

    @Override
    String storedNames() {
        return db.server.query("SELECT name FROM " + db.qualified() + "_keys");
    }

    /** The SQL here is never edited: a new format adds its own. */
    @Test
    void format1Opens() throws Exception {
        db.server.query("CREATE TABLE " + db.qualified() + """
                _keys (name String, finished UInt8, retention_ms Int64, written_at DateTime64(6, 'UTC') DEFAULT now64(6))
                ENGINE = ReplacingMergeTree(written_at) ORDER BY name COMMENT 'clickhouse-lock keys, format 1'""");
        db.server.query("INSERT INTO " + db.qualified() + "_keys VALUES ('inbox:done', 1, 600000, now64(6))");
        assertThat(node("").contains("done")).isTrue();
        db.server.query("ALTER TABLE " + db.qualified() + "_keys MODIFY COMMENT 'clickhouse-lock keys, format 2'");
        assertThatThrownBy(() -> node("")).hasStackTraceContaining("format 2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ?retention=0    | use 1s to 3650d
            ?retention=soon | is not a duration
            ?key=${body}    | takes no operation, key
            ?mode=shared    | takes no mode
            """)
    void aBadOptionFailsAtTheStart(String options, String phrase) {
        assertThatThrownBy(() -> node(options)).hasStackTraceContaining(phrase);
    }
}
