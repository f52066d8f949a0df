package io.github.clickhouselock.camel;

import io.github.clickhouselock.camel.hold.RouteHooks;
import org.apache.camel.CamelContext;
import org.apache.camel.spi.ContextServicePlugin;
import org.apache.camel.support.LifecycleStrategySupport;

/**
 * Internal. Hooks into a context before any route is built, since a locked segment may call any of them.
 *
 * @hidden
 */
public final class ClickHouseLockContextPlugin implements ContextServicePlugin {
    private static final String ENABLED = "camel.component." + ClickHouseLockComponent.SCHEME + ".enabled";

    @Override
    public void load(CamelContext context) {
        // The application's properties and beans are not known any earlier.
        context.addLifecycleStrategy(new LifecycleStrategySupport() {
            @Override
            public void onContextInitializing(CamelContext initializing) {
                if (isWanted(context)) {
                    RouteHooks.install(context);
                }
            }
        });
    }

    private static boolean isWanted(CamelContext context) {
        String enabled =
                context.getPropertiesComponent().resolveProperty(ENABLED).orElse("true");
        return !enabled.strip().equalsIgnoreCase("false")
                || !context.getRegistry()
                        .findByType(ClickHouseLockComponent.class)
                        .isEmpty();
    }
}
