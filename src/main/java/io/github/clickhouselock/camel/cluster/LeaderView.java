package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.LockStoreException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.camel.CamelContext;
import org.apache.camel.cluster.CamelClusterEventListener;
import org.apache.camel.cluster.CamelClusterMember;
import org.apache.camel.cluster.CamelClusterService;
import org.apache.camel.cluster.CamelClusterView;
import org.apache.camel.support.service.ServiceSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One namespace. Camel's base class is not used, because it calls listeners under a lock that stopping needs. */
final class LeaderView extends ServiceSupport implements CamelClusterView {
    private static final Logger LOG = LoggerFactory.getLogger(LeaderView.class);

    private final ClickHouseLockClusterService service;
    private final String namespace;
    private final CamelClusterMember local = new LocalMember();
    private final LeadershipListeners listeners;
    private volatile @Nullable Election election;

    LeaderView(ClickHouseLockClusterService service, String namespace, PolicyCalls policyCalls) {
        listeners = new LeadershipListeners(this, policyCalls);
        this.service = service;
        this.namespace = namespace;
    }

    @Override
    protected void doStart() {
        Election started = service.newElection(namespace, listeners);
        election = started;
        started.start();
    }

    @Override
    protected void doStop() {
        Election stopping = election;
        if (stopping != null) {
            stopping.stop();
        }
    }

    @Override
    public void addEventListener(CamelClusterEventListener listener) {
        listeners.add(listener);
        Election current = election;
        if (current != null) {
            current.greet(listener);
        }
    }

    @Override
    public void removeEventListener(CamelClusterEventListener listener) {
        listeners.remove(listener);
    }

    @Override
    public Optional<CamelClusterMember> getLeader() {
        return local.isLeader()
                ? Optional.of(local)
                : getMembers().stream().filter(CamelClusterMember::isLeader).findFirst();
    }

    @Override
    public List<CamelClusterMember> getMembers() {
        List<CamelClusterMember> members = new ArrayList<>(List.of(local));
        Election current = election;
        if (current != null && isRunAllowed()) {
            try {
                LockStatus status = current.client().status(current.lockName());
                Stream.concat(status.holders().stream(), status.waiters().stream())
                        .filter(claim -> !claim.owner().equals(local.getId()))
                        .forEach(claim -> members.add(new RemoteMember(claim)));
            } catch (LockStoreException e) {
                LOG.debug("The other members are unknown", e);
            }
        }
        return members;
    }

    @Override
    public CamelClusterMember getLocalMember() {
        return local;
    }

    @Override
    public CamelClusterService getClusterService() {
        return service;
    }

    @Override
    public String getNamespace() {
        return namespace;
    }

    @Override
    public CamelContext getCamelContext() {
        return service.getCamelContext();
    }

    @Override
    public void setCamelContext(CamelContext context) {
        // It always uses its service's.
    }

    private final class LocalMember implements CamelClusterMember {
        @Override
        public boolean isLeader() {
            Election current = election;
            return current != null && current.isLeader();
        }

        @Override
        public boolean isLocal() {
            return true;
        }

        @Override
        public String getId() {
            Election current = election;
            return current != null ? current.client().owner() : service.getId();
        }
    }

    private record RemoteMember(LockInfo claim) implements CamelClusterMember {
        @Override
        public boolean isLeader() {
            return claim.state() == LockInfo.State.HELD;
        }

        @Override
        public boolean isLocal() {
            return false;
        }

        @Override
        public String getId() {
            return claim.owner();
        }
    }
}
