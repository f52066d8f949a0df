package io.github.clickhouselock.store.table;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.function.Function;

/**
 * A table beside the lock table. Its comment gives its format.
 *
 * @param holds what it is for, as in its name
 * @param columns each as its name, a space and its type
 * @param engine its {@code engine_full}, up to any TTL and settings
 * @param tail what follows that in the DDL
 */
public record SideSchema(
        String holds, int format, List<String> columns, Function<TableName, String> engine, String tail, Kind kind)
        implements Schema {
    /** What is asked of its engine. */
    public enum Kind {
        ONE_SERVER,
        /** Each server has a view of it. */
        KEEPER_MAP,
        /** Its engine and its grants are not checked, so that a cluster can have a replicated one. */
        ANY_ENGINE
    }

    private static final String WRITTEN_AT = "written_at DateTime64(6, 'UTC')";

    @Override
    public String user() {
        return "the table of " + holds;
    }

    private String comment() {
        return "clickhouse-lock " + holds + ", format " + format;
    }

    @Override
    public String ddl(TableName name) {
        return "CREATE TABLE IF NOT EXISTS " + name.sql() + " ("
                + String.join(", ", columns).replace(WRITTEN_AT, WRITTEN_AT + " DEFAULT now64(6)") + ") ENGINE = "
                + engine.apply(name) + tail + " COMMENT " + Sql.literal(comment());
    }

    @Override
    public void accept(TableShape shape) {
        if (!shape.comment().equals(comment())) {
            throw shape.refusal(
                    "this release reads '" + comment() + "', and its comment says " + Text.quote(shape.comment()));
        }
        String expected = engine.apply(shape.name());
        if (kind != Kind.ANY_ENGINE && !shape.definition().startsWith(expected)) {
            throw shape.refusal("it must be " + expected + ", and is " + Text.oneLine(shape.definition()));
        }
    }

    @Override
    public List<String> probes(TableName name, boolean first) {
        return switch (kind) {
            case ONE_SERVER -> Schema.super.probes(name, first);
            case KEEPER_MAP -> probesWithUpdate(name);
            case ANY_ENGINE -> List.of();
        };
    }

    @Override
    public boolean spansServers() {
        return kind != Kind.ONE_SERVER;
    }
}
