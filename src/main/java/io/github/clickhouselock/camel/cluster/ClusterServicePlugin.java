package io.github.clickhouselock.camel.cluster;

import org.apache.camel.CamelContext;
import org.apache.camel.VetoCamelContextStartException;
import org.apache.camel.cluster.CamelClusterService;
import org.apache.camel.spi.ContextServicePlugin;
import org.apache.camel.support.LifecycleStrategySupport;

/**
 * Internal. Starts a service that {@code camel.beans} properties made: camel-main binds those too late to find it.
 *
 * @hidden
 */
public final class ClusterServicePlugin implements ContextServicePlugin {
    @Override
    public void load(CamelContext context) {
        context.addLifecycleStrategy(new LifecycleStrategySupport() {
            @Override
            public void onContextInitializing(CamelContext initializing) throws VetoCamelContextStartException {
                for (CamelClusterService service :
                        context.getRegistry().findByType(ClickHouseLockClusterService.class)) {
                    try {
                        if (!context.hasService(service)) {
                            context.addService(service);
                        }
                    } catch (Exception e) {
                        throw new VetoCamelContextStartException("Cannot add the cluster service", e, context);
                    }
                }
            }
        });
    }
}
