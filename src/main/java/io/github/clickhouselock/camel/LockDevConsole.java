package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockInfo;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.camel.spi.annotations.DevConsole;
import org.apache.camel.support.console.AbstractDevConsole;
import org.apache.camel.util.json.JsonArray;
import org.apache.camel.util.json.JsonObject;

/**
 * Internal. Lists the holders and waiters of every lock component.
 *
 * @hidden
 */
@DevConsole(name = ClickHouseLockComponent.SCHEME, displayName = "ClickHouse Lock", description = "Holders and waiters")
public final class LockDevConsole extends AbstractDevConsole {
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
