package io.github.clickhouselock.spring;

import io.github.clickhouselock.camel.cluster.ClickHouseLockClusterService;
import org.apache.camel.CamelContext;
import org.apache.camel.RuntimeCamelException;
import org.apache.camel.spring.boot.CamelContextConfiguration;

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
        try {
            camel.addService(service);
        } catch (Exception e) {
            throw RuntimeCamelException.wrapRuntimeException(e);
        }
    }

    @Override
    public void afterApplicationStart(CamelContext camel) {}
}
