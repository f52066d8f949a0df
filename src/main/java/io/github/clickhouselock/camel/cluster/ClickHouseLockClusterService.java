package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.OptionValues;
import org.apache.camel.cluster.CamelClusterView;
import org.apache.camel.support.cluster.AbstractCamelClusterService;

/** Elects one leader per namespace: the holder of the lock {@code leader:<namespace>}. */
public class ClickHouseLockClusterService extends AbstractCamelClusterService<CamelClusterView> {
    private String component = ClickHouseLockComponent.SCHEME;
    private String lease = "10s";
    private final RunningElections elections = new RunningElections();

    public ClickHouseLockClusterService() {
        super(ClickHouseLockComponent.SCHEME);
    }

    public String getComponent() {
        return component;
    }

    /** The name of the component whose table holds the election; {@code clickhouse-lock} by default. */
    public void setComponent(String component) {
        this.component = component;
    }

    public String getLease() {
        return lease;
    }

    /** How long a dead leader goes unreplaced; 10 seconds by default. */
    public void setLease(String lease) {
        this.lease = lease;
    }

    @Override
    protected CamelClusterView createView(String namespace) {
        return new LeaderView(this, namespace, elections.policyCalls);
    }

    Election newElection(String namespace, LeadershipListeners listeners) {
        if (!(getCamelContext().getComponent(component) instanceof ClickHouseLockComponent locks)) {
            throw new IllegalArgumentException(
                    "The cluster service's component option must name a ClickHouseLockComponent, and is " + component);
        }
        var election = new Election(
                getCamelContext(), locks.client(), namespace, OptionValues.duration("lease", lease), listeners);
        elections.add(election, getCamelContext());
        return election;
    }
}
