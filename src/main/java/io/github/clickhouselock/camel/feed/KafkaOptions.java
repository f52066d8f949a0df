package io.github.clickhouselock.camel.feed;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.camel.CamelContext;
import org.apache.camel.DelegateEndpoint;
import org.apache.camel.Endpoint;
import org.apache.camel.EndpointAware;
import org.apache.camel.Route;
import org.apache.camel.spi.PropertyConfigurerGetter;
import org.apache.camel.support.DefaultEndpoint;
import org.apache.camel.support.LifecycleStrategySupport;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a Kafka consumer that could go past a batch which was not loaded, since no node can tell that from a gap in the offsets.
 * It checks each route that loads its own consumer's batches, as that starts.
 */
public final class KafkaOptions extends LifecycleStrategySupport {
    private static final Map<String, List<String>> REQUIRED = Map.of(
            "batching",
            List.of("true"),
            "allowManualCommit",
            List.of("true"),
            "autoCommitEnable",
            List.of("false"),
            "breakOnFirstError",
            List.of("true"),
            // With latest, a first batch that fails is not read again.
            "autoOffsetReset",
            List.of("earliest", "none"),
            // By default, a poll that fails skips a record of each partition.
            "pollOnError",
            List.of("RECONNECT", "STOP"));

    private static final Set<String> MUST_NOT_OVERRIDE = Set.of("enable.auto.commit", "auto.offset.reset");

    private final Predicate<Endpoint> loadsBatches;

    private KafkaOptions(Predicate<Endpoint> loadsBatches) {
        this.loadsBatches = loadsBatches;
    }

    public static synchronized void install(CamelContext context, Predicate<Endpoint> loadsBatches) {
        if (context.getLifecycleStrategies().stream().noneMatch(KafkaOptions.class::isInstance)) {
            context.addLifecycleStrategy(new KafkaOptions(loadsBatches));
        }
    }

    @Override
    public void onRoutesAdd(Collection<Route> routes) {
        for (Route route : routes) {
            Endpoint from =
                    route.getEndpoint() instanceof DelegateEndpoint around ? around.getEndpoint() : route.getEndpoint();
            if (isKafka(from)
                    && Boolean.TRUE.equals(option(from, "batching"))
                    && route.filter("*").stream()
                            .anyMatch(step ->
                                    step instanceof EndpointAware sender && loadsBatches.test(sender.getEndpoint()))) {
                requireSafe(from);
            }
        }
    }

    /** By name, because camel-kafka is not a dependency. */
    static boolean isKafka(Endpoint endpoint) {
        return endpoint.getClass().getName().equals("org.apache.camel.component.kafka.KafkaEndpoint");
    }

    private static @Nullable Object option(Endpoint kafka, String name) {
        var options = (PropertyConfigurerGetter)
                ((DefaultEndpoint) kafka).getComponent().getEndpointPropertyConfigurer();
        return options.getOptionValue(kafka, name, true);
    }

    static void requireSafe(Endpoint kafka) {
        List<String> fixes = new ArrayList<>();
        new TreeMap<>(REQUIRED).forEach((name, allowed) -> {
            if (!allowed.contains(String.valueOf(option(kafka, name)))) {
                fixes.add("set " + name + "=" + allowed.get(0));
            }
        });
        if (String.valueOf(option(kafka, "seekTo")).equals("END")) {
            fixes.add("remove seekTo");
        }
        if (option(kafka, "additionalProperties") instanceof Map<?, ?> more) {
            MUST_NOT_OVERRIDE.stream()
                    .filter(more::containsKey)
                    .forEach(name -> fixes.add("remove additionalProperties." + name));
        }
        if (!fixes.isEmpty()) {
            throw new IllegalArgumentException(
                    "This kafka consumer could go past a batch that was not loaded. To load its batches, "
                            + String.join(", ", fixes));
        }
    }
}
