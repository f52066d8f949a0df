package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.LoadRecord;
import io.github.clickhouselock.load.Loader;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import org.apache.camel.spi.annotations.DevConsole;
import org.apache.camel.support.console.AbstractDevConsole;
import org.apache.camel.util.json.JsonArray;
import org.apache.camel.util.json.JsonObject;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Internal. Lists the holders, waiters and loads of every lock component.
 *
 * @hidden
 */
@DevConsole(name = ClickHouseLockComponent.SCHEME, displayName = "ClickHouse Lock", description = "Holders and waiters")
public final class LockDevConsole extends AbstractDevConsole {
    private static final Logger LOG = LoggerFactory.getLogger(LockDevConsole.class);
    private static final int RECENT_LOADS = 10;

    public LockDevConsole() {
        super("camel", ClickHouseLockComponent.SCHEME, "ClickHouse Lock", "Holders and waiters");
    }

    @Override
    protected String doCallText(Map<String, Object> options) {
        StringBuilder text = new StringBuilder();
        forEachComponent(
                (name, claims) -> Arrays.stream(ManagedLocks.lines(claims))
                        .forEach(line ->
                                text.append(name).append(": ").append(line).append('\n')),
                (name, error) -> text.append(name).append(": ").append(error).append('\n'));
        loads().forEach((name, loads) -> loads.forEach(load -> text.append(name + ": load " + Text.quote(load.id())
                + " into " + Text.quote(load.table()) + " " + load.outcome() + " by " + Text.oneLine(load.owner())
                + ", " + load.rows() + " rows " + Text.oneLine(load.reason()) + "\n")));
        return text.toString();
    }

    @Override
    protected Map<String, Object> doCallJson(Map<String, Object> options) {
        JsonObject json = new JsonObject();
        forEachComponent(
                (name, claims) -> json.put(
                        name,
                        new JsonArray(
                                claims.stream().map(LockDevConsole::toJson).toList())),
                (name, error) -> json.put(name, new JsonObject(Map.of("error", error))));
        loads().forEach((name, loads) -> json.put(
                name + ".loads",
                new JsonArray(loads.stream().map(LockDevConsole::toJson).toList())));
        return json;
    }

    private static JsonObject toJson(LockInfo claim) {
        return new JsonObject(Map.of(
                "name", claim.name(),
                "state", claim.state().name(),
                "owner", claim.owner(),
                "since", claim.since().toString(),
                "expiresAt", claim.expiresAt().toString()));
    }

    private static JsonObject toJson(LoadRecord load) {
        return new JsonObject(Map.of(
                "table",
                load.table(),
                "id",
                load.id(),
                "outcome",
                load.outcome().name(),
                "rows",
                load.rows(),
                "reason",
                load.reason(),
                "owner",
                load.owner(),
                "startedAt",
                load.startedAt().toString()));
    }

    /** Of each component that has any. */
    private Map<String, List<LoadRecord>> loads() {
        Map<String, List<LoadRecord>> loads = new TreeMap<>();
        for (String name : getCamelContext().getComponentNames()) {
            try {
                if (getCamelContext().hasComponent(name) instanceof ClickHouseLockComponent component
                        && Loader.canUse(component.client())) {
                    loads.put(name, component.loader().latest("*", RECENT_LOADS));
                }
            } catch (RuntimeException e) {
                LOG.debug("Could not list the loads of {}", name, e);
            }
        }
        loads.values().removeIf(List::isEmpty);
        return loads;
    }

    private void forEachComponent(BiConsumer<String, List<LockInfo>> listed, BiConsumer<String, String> failed) {
        for (String name : getCamelContext().getComponentNames()) {
            if (getCamelContext().hasComponent(name) instanceof ClickHouseLockComponent component) {
                try {
                    listed.accept(name, component.client().list("*"));
                } catch (RuntimeException e) {
                    failed.accept(name, String.valueOf(e.getMessage()));
                }
            }
        }
    }
}
