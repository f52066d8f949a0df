package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.camel.idempotent.FileWatches;
import io.github.clickhouselock.camel.idempotent.MessageBlock;
import io.github.clickhouselock.camel.waiting.RouteWaits;
import java.util.Optional;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.ExtendedCamelContext;
import org.apache.camel.NamedNode;
import org.apache.camel.Processor;
import org.apache.camel.model.IdempotentConsumerDefinition;
import org.apache.camel.spi.InterceptStrategy;
import org.jspecify.annotations.Nullable;

/** What the lock adds to a Camel context, once: the step guard, and the watches on stopping routes and on files. */
public final class RouteHooks implements InterceptStrategy {
    final HoldRegistry holds = new HoldRegistry();
    public final RouteWaits waits = new RouteWaits();

    private final FileWatches files = new FileWatches();

    private RouteHooks() {}

    public static synchronized RouteHooks install(CamelContext context) {
        ExtendedCamelContext extension = context.getCamelContextExtension();
        RouteHooks hooks = extension.getInterceptStrategies().stream()
                .filter(RouteHooks.class::isInstance)
                .map(RouteHooks.class::cast)
                .findFirst()
                .orElse(null);
        if (hooks == null) {
            hooks = new RouteHooks();
            extension.addInterceptStrategy(hooks);
        }
        if (!context.getLifecycleStrategies().contains(hooks.waits)) {
            context.addLifecycleStrategy(hooks.waits);
            context.addLifecycleStrategy(hooks.files);
            context.getEndpoints().forEach(hooks.files::onEndpointAdd);
        }
        return hooks;
    }

    /** The lease on a lock whose locked work this exchange is part of. */
    public Optional<Lease> leaseAround(Exchange exchange, LockSource source, String name) {
        return holds.around(exchange, Lineage.of(exchange)).stream()
                .filter(tie -> tie.role() != Role.DETACHED_COPY
                        && holds.withId(tie.hold().locks.id()).isPresent()
                        && tie.hold().isOn(source, name))
                .flatMap(tie -> tie.hold().locks.named(name).stream())
                .reduce((outer, inner) -> inner);
    }

    @Override
    public Processor wrapProcessorInInterceptors(
            CamelContext context, NamedNode definition, Processor target, @Nullable Processor nextTarget) {
        Processor step = definition instanceof IdempotentConsumerDefinition ? MessageBlock.recording(target) : target;
        return new StepGuard(step, Step.of(context, definition), holds);
    }
}
