package io.github.clickhouselock.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.camel.CamelContext;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.impl.DefaultCamelContext;
import org.slf4j.LoggerFactory;

/** A worker JVM. It obeys lines on standard input, and ends when that closes, so it cannot outlive its run. */
public final class WorkerMain {
    private interface Command {
        void obey(String[] words) throws Exception;
    }

    private WorkerMain() {}

    public static void main(String[] args) {
        try {
            run();
        } catch (Exception e) {
            LoggerFactory.getLogger(WorkerMain.class).error("The worker failed", e);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    private static void run() throws Exception {
        List<String> urls = List.of(setting("urls").split(",", -1));
        ClickHouseLockComponent component = component();
        SmallPool pool = setting("user").equals("app") ? new SmallPool(urls, setting("database")) : null;
        if (pool == null) {
            component.setServerUrl(String.join(",", urls).replace(",http://", ","));
            component.setUsername(setting("user"));
        } else {
            component.setDataSource(pool.dataSource());
        }
        Journal journal = new Journal(Path.of(setting("journal")));
        CamelContext context = new DefaultCamelContext();
        context.disableJMX();
        context.addComponent(ClickHouseLockComponent.SCHEME, component);
        Senders senders = new Senders(Long.parseLong(setting("seed")));
        Map<String, Command> commands = new HashMap<>(
                Boolean.parseBoolean(setting("loads"))
                        ? beginLoads(context, journal, senders)
                        : beginLocks(context, urls, journal, senders));
        commands.put("saturate", words -> System.out.println("starved " + pool.saturate(Long.parseLong(words[1]))));
        commands.put("drain", words -> {
            senders.drain();
            System.out.println("idle");
        });
        System.out.println("ready");

        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            String[] words = line.split(" ", -1);
            requireNonNull(commands.get(words[0]), line).obey(words);
        }
    }

    private static Map<String, Command> beginLoads(CamelContext context, Journal journal, Senders senders)
            throws Exception {
        LoadWorkload loads = new LoadWorkload(new Inbox(Path.of(setting("directory"))), setting("table"), journal);
        context.addRoutes(loads);
        context.start();
        for (int i = Integer.parseInt(setting("senders")); i > 0; i--) {
            loads.begin(context.createProducerTemplate(), senders);
        }
        return Map.of();
    }

    private static Map<String, Command> beginLocks(
            CamelContext context, List<String> urls, Journal journal, Senders senders) throws Exception {
        Protocol protocol = Protocol.valueOf(setting("protocol"));
        Workload workload = new Workload(Workload.locks(protocol, Integer.parseInt(setting("names"))), urls, journal);
        context.addRoutes(workload);
        context.start();
        ProducerTemplate template = context.createProducerTemplate();
        KeyWorkload keys = protocol == Protocol.CLASSIC ? null : new KeyWorkload(context, journal);
        if (keys != null) {
            CounterWorkload counter = new CounterWorkload(journal);
            context.addRoutes(counter);
            counter.begin(template, senders);
            new MutationWorkload(firstServerClient(), setting("firstServer"), setting("database"), journal)
                    .begin(senders);
            keys.begin(senders);
        }
        workload.begin(template, senders);
        return Map.of("prolong", words -> workload.prolong(Integer.parseInt(words[1])), "offer", words -> {
            keys.offer(words[1], 0, true);
            System.out.println("offered");
        });
    }

    private static ClickHouseLockComponent component() {
        ClickHouseLockComponent component = new ClickHouseLockComponent();
        if (setsProtocol()) {
            component.setProtocol(setting("protocol"));
        }
        component.setDatabase(setting("database"));
        component.setOwner(setting("owner"));
        component.setLease(Workload.LEASE_MILLIS + "ms");
        component.setRequestTimeout("2s");
        component.setTimeout("5s");
        if (Protocol.valueOf(setting("protocol")) == Protocol.CLASSIC) {
            component.setSettle("100ms");
            component.setRetryDelay("100ms");
        }
        return component;
    }

    private static LockClient firstServerClient() {
        return LockClient.builder()
                .serverUrl(setting("firstServerLink"))
                .username(setting("user"))
                .password(setting("user").equals("app") ? "s3cret" : "")
                .protocol(setsProtocol() ? Protocol.valueOf(setting("protocol")) : null)
                .database(setting("database"))
                .owner(setting("owner"))
                .requestTimeout(Duration.ofSeconds(2))
                .build();
    }

    private static boolean setsProtocol() {
        return Boolean.parseBoolean(setting("setsProtocol"));
    }

    private static String setting(String name) {
        return requireNonNull(System.getProperty("worker." + name), name);
    }
}
