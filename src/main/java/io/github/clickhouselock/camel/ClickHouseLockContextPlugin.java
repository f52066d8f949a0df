package io.github.clickhouselock.camel;

import org.apache.camel.CamelContext;
import org.apache.camel.spi.ContextServicePlugin;

/** Internal. Hooks into a context before any route is built, since a locked segment may call any of them. */
public final class ClickHouseLockContextPlugin implements ContextServicePlugin {
    @Override
    public void load(CamelContext context) {
        RouteHooks.install(context);
    }
}
