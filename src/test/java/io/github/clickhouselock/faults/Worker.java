package io.github.clickhouselock.faults;

import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** One of a run's nodes: its links to the servers, and the processes that have played it. */
final class Worker implements AutoCloseable {
    static final int POOLED = 1;
    private static final int DISTANT = 2;
    private static final Duration DISTANCE = Duration.ofMillis(25);
    private static final List<String> USERS = List.of("hostile", "app", "default");
    static final int COUNT = USERS.size();
    private static final List<String> ZONES =
            List.of("Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu", "America/St_Johns");
    /** Of the request that a link's thread is forwarding. */
    private static final ThreadLocal<Boolean> UPLOADING = ThreadLocal.withInitial(() -> false);

    final int index;
    final List<FaultProxy> links = new ArrayList<>();
    final List<JournalReader> journals = new CopyOnWriteArrayList<>();

    private final Plan plan;
    private final String database;
    private final String firstServer;
    private final String table;
    private final Path directory;
    private final Random random;
    private final PublishStall stall = new PublishStall();
    private volatile ChildJvm process;
    private boolean up;

    Worker(int index, Plan plan, Servers servers, Path directory) {
        this.index = index;
        this.plan = plan;
        this.directory = directory;
        database = servers.database;
        random = new Random(plan.seed() * COUNT + index);
        // One worker lists the servers, and the others reach them through a balancer. A load refuses a balancer, so
        // there they reach only the server that has the table, or one replica each.
        boolean balanced = index != COUNT - 1 && !servers.isSharded();
        table = LoadTarget.nameOn(servers);
        for (int i = 0; i < (balanced ? 1 : servers.all.size()); i++) {
            int server = balanced && plan.loads() && !plan.onReplicas() ? 0 : (index + i) % servers.all.size();
            FaultProxy link = addLink(servers.all.get(server).url());
            if (balanced && !plan.loads()) {
                link.balance(servers.all.stream().map(LocalClickHouse::url).toList());
            }
        }
        // The last link is the mutation workload's.
        firstServer = servers.all.get(0).url();
        addLink(firstServer);
    }

    private FaultProxy addLink(String serverUrl) {
        FaultProxy link = new FaultProxy(serverUrl);
        link.recording(false);
        link.distance(index == DISTANT ? DISTANCE : Duration.ZERO);
        link.rewrite(sql -> {
            stall.pass(sql);
            UPLOADING.set(sql.startsWith("\n"));
            return plan.sabotage().apply(owner(), sql);
        });
        links.add(link);
        return link;
    }

    /** Spares uploads: their statement starts in the URL, so the proxy's refusal would be a syntax error. */
    void overload(Predicate<String> serverUrl) {
        links.forEach(link -> link.overload(url -> !UPLOADING.get() && serverUrl.test(url)));
    }

    void launch() throws IOException {
        Path journal = Files.createFile(directory.resolve(owner() + "." + journals.size() + ".journal"));
        journals.add(new JournalReader(journal, index));
        process = ChildJvm.start(
                WorkerMain.class,
                List.of(
                        "-Duser.timezone=" + ZONES.get(random.nextInt(ZONES.size())),
                        "-Dorg.slf4j.simpleLogger.log.com.clickhouse=error",
                        "-Dworker.urls="
                                + links.stream()
                                        .limit(links.size() - 1L)
                                        .map(FaultProxy::url)
                                        .collect(Collectors.joining(",")),
                        "-Dworker.firstServer=" + firstServer,
                        "-Dworker.firstServerLink="
                                + links.get(links.size() - 1).url(),
                        "-Dworker.user=" + USERS.get(index),
                        "-Dworker.owner=" + owner(),
                        "-Dworker.database=" + database,
                        "-Dworker.protocol=" + plan.protocol().name(),
                        "-Dworker.setsProtocol=" + !plan.onReplicas(),
                        "-Dworker.names=" + plan.names(),
                        "-Dworker.loads=" + plan.loads(),
                        "-Dworker.table=" + table,
                        "-Dworker.senders=" + plan.sendersOfAWorker(),
                        "-Dworker.directory=" + directory,
                        "-Dworker.seed=" + random.nextLong(),
                        "-Dworker.journal=" + journal));
    }

    void awaitReady() {
        process.awaitLine("ready");
        synchronized (this) {
            up = true;
        }
    }

    ChildJvm process() {
        return process;
    }

    JournalReader journal() {
        return journals.get(journals.size() - 1);
    }

    boolean isHostile() {
        return USERS.get(index).equals("hostile");
    }

    boolean loads() {
        return plan.loads();
    }

    boolean isProlonging() {
        return plan.loads() ? stall.isUnderWay() : journal().isProlonging();
    }

    /** Orders a long hold, unless the process is down. */
    synchronized boolean prolong(int millis) {
        if (up && plan.loads()) {
            stall.order();
        } else if (up) {
            process.send("prolong " + millis);
        }
        return up;
    }

    /** Says whether it died inside a long hold. */
    synchronized boolean kill() {
        up = false;
        process.kill();
        boolean holding = isProlonging();
        journal().processKilled();
        return holding;
    }

    private String owner() {
        return "worker-" + index;
    }

    @Override
    public void close() {
        if (process != null) {
            process.close();
        }
        links.forEach(FaultProxy::close);
    }
}
