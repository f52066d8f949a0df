package io.github.clickhouselock.spring;

import io.github.clickhouselock.camel.cluster.ClickHouseLockClusterService;
import org.apache.camel.CamelContext;
import org.apache.camel.RuntimeCamelException;
import org.apache.camel.spring.boot.CamelContextConfiguration;
import org.apache.camel.support.LifecycleStrategySupport;

/** Adds the cluster service by hand, because Camel can overlook one that is only a bean. */
final class ClusterServiceInstaller implements CamelContextConfiguration {
    private final ClusterProperties properties;

    ClusterServiceInstaller(ClusterProperties properties) {
        this.properties = properties;
    }

    @Override
    public void beforeApplicationStart(CamelContext camel) {
        var service = new ClickHouseLockClusterService();
        service.setLease(properties.lease());
        service.setComponent(properties.component());
        add(service, camel);
        // Camel forgets its services when it stops, and Spring may start it again.
        camel.addLifecycleStrategy(new LifecycleStrategySupport() {
            @Override
            public void onContextInitializing(CamelContext restarting) {
                add(service, restarting);
            }
        });
    }

    private static void add(ClickHouseLockClusterService service, CamelContext camel) {
        try {
            if (!camel.hasService(service)) {
                camel.addService(service);
            }
        } catch (Exception e) {
            throw RuntimeCamelException.wrapRuntimeException(e);
        }
    }

    @Override
    public void afterApplicationStart(CamelContext camel) {}
}
